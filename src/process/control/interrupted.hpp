#pragma once

// What a thread's registers say of a system call that a pause has interrupted.

#include <sys/syscall.h>
#include <sys/user.h>

#include <cerrno>
#include <cstdint>

namespace perdure::process {

// The kernel's own results, which it turns into a restart or EINTR on the way out.
inline constexpr long restart_unless_handled = -514;
inline constexpr long restart_from_kernels_note = -516;

inline constexpr std::uint64_t call_instruction_bytes = 2;

inline bool has_result(const user_regs_struct& registers, long result) {
  return static_cast<long>(registers.orig_rax) >= 0 && static_cast<long>(registers.rax) == result;
}

/// A few calls fail with EINTR for a mere pause. Those that have no time limit can just be made again.
inline bool is_needless_failure(const user_regs_struct& registers) {
  const auto call = static_cast<long>(registers.orig_rax);
  return has_result(registers, -EINTR) &&
         (call == SYS_semop || (call == SYS_rt_sigtimedwait && registers.rdx == 0) ||
          ((call == SYS_epoll_wait || call == SYS_epoll_pwait) && static_cast<int>(registers.r10) < 0));
}

/// A write that waits for room in a pipe returns at a pause, and not every program looks at the count.
inline bool is_short_write(const user_regs_struct& registers) {
  return registers.orig_rax == SYS_write && static_cast<long>(registers.rax) > 0 &&
         registers.rax < registers.rdx;
}

inline user_regs_struct rest_of_write(user_regs_struct registers) {
  registers.rsi += registers.rax;
  registers.rdx -= registers.rax;
  registers.rax = SYS_write;
  registers.orig_rax = UINT64_MAX;
  registers.rip -= call_instruction_bytes;
  return registers;
}

}  // namespace perdure::process
