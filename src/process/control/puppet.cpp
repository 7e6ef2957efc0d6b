#include "process/control/puppet.hpp"

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/error.hpp"

namespace perdure::process {

std::uint64_t find_system_call(const RemoteMemory& memory, std::span<const Mapped> maps) {
  const auto vdso = std::ranges::find(maps, "[vdso]", &Mapped::name);
  std::string code(vdso == maps.end() ? 0 : vdso->range.size_bytes(), '\0');
  if (!code.empty()) memory.read(vdso->range.start, std::as_writable_bytes(std::span(code)));
  const std::size_t place = code.find("\x0f\x05");
  if (place == std::string::npos) fail(ErrorCode::unsupported, "it has no vDSO");
  return vdso->range.start + place;
}

long Puppet::try_call(pid_t thread, long number, Arguments arguments) {
  auto found = registers_.find(thread);
  if (found == registers_.end()) {
    found = registers_.emplace(thread, tracee_.registers(thread)).first;
    std::uint64_t all = UINT64_MAX;
    tracee_.request(PTRACE_SETSIGMASK, thread, sizeof all, &all);
  }
  user_regs_struct registers = found->second;
  const std::array places = {&registers.rdi, &registers.rsi, &registers.rdx,
                             &registers.r10, &registers.r8,  &registers.r9};
  for (std::size_t place = 0; place < places.size(); ++place) {
    *places.at(place) = place < arguments.size() ? std::data(arguments)[place] : 0;
  }
  registers.rax = static_cast<std::uint64_t>(number);
  registers.rip = instruction_;
  return tracee_.run_system_call(thread, registers);
}

std::uint64_t Puppet::call(pid_t thread, std::string_view action, long number, Arguments arguments) {
  const long result = try_call(thread, number, arguments);
  if (result < 0)
    fail(ErrorCode::unsupported, "it cannot {}: {}", action, describe_errno(static_cast<int>(-result)));
  return static_cast<std::uint64_t>(result);
}

void Puppet::map_scratch(std::uint64_t address) {
  const std::uint64_t flags = MAP_PRIVATE | MAP_ANONYMOUS | (address == 0 ? 0 : MAP_FIXED_NOREPLACE);
  scratch_ =
      call("map memory", SYS_mmap, {address, scratch_bytes, PROT_READ | PROT_WRITE, flags, UINT64_MAX, 0});
}

void Puppet::unmap_scratch() {
  if (scratch_ != 0) call("unmap memory", SYS_munmap, {std::exchange(scratch_, 0), scratch_bytes});
}

std::uint64_t Puppet::put(Bytes bytes, std::uint64_t offset) {
  if (offset + bytes.size() > scratch_bytes)
    fail(ErrorCode::damaged, "a checkpoint holds a field that is too long");
  memory_.write(scratch_ + offset, bytes);
  return scratch_ + offset;
}

void Puppet::leave(pid_t thread, const user_regs_struct& registers, std::uint64_t blocked_signals) {
  registers_.erase(thread);
  tracee_.park(thread, registers);
  tracee_.request(PTRACE_SETSIGMASK, thread, sizeof blocked_signals, &blocked_signals);
}

}  // namespace perdure::process
