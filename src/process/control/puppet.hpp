#pragma once

#include <initializer_list>
#include <map>
#include <string_view>

#include "process/control/procfs.hpp"
#include "process/control/remote_memory.hpp"
#include "process/control/tracee.hpp"

namespace perdure::process {

/// The address of a `syscall` instruction in the process's vDSO.
std::uint64_t find_system_call(const RemoteMemory& memory, std::span<const Mapped> maps);

/// Has the threads of a paused process make system calls, for what only a process can ask or set of itself.
/// A thread that it has used has all signals blocked, and other registers, until `leave`.
class Puppet {
 public:
  using Arguments = std::initializer_list<std::uint64_t>;

  Puppet(Tracee& tracee, const RemoteMemory& memory, std::uint64_t system_call_address)
      : tracee_(tracee), memory_(memory), instruction_(system_call_address) {}

  /// The kernel's result, which is negative for a failure.
  long try_call(pid_t thread, long number, Arguments arguments);
  /// Throws `Error` that it cannot do `action`.
  std::uint64_t call(pid_t thread, std::string_view action, long number, Arguments arguments);
  /// On the main thread.
  std::uint64_t call(std::string_view action, long number, Arguments arguments) {
    return call(tracee_.id(), action, number, arguments);
  }
  /// After the vDSO has moved.
  void shift_instruction(std::uint64_t distance) { instruction_ += distance; }

  /// Memory in the process for the calls' arguments and results. With an address of 0, the kernel chooses.
  void map_scratch(std::uint64_t address = 0);
  void unmap_scratch();
  [[nodiscard]] std::uint64_t scratch() const { return scratch_; }
  /// Copies to the scratch memory, and returns where.
  std::uint64_t put(Bytes bytes, std::uint64_t offset = 0);
  template <class T>
  [[nodiscard]] T result() const {
    return memory_.value_at<T>(scratch_);
  }

  /// Gives a thread these registers and this mask, for when the process goes on.
  void leave(pid_t thread, const user_regs_struct& registers, std::uint64_t blocked_signals);

  static constexpr std::uint64_t scratch_bytes = 2 * page_size;

 private:
  Tracee& tracee_;
  const RemoteMemory& memory_;
  std::uint64_t instruction_;
  std::uint64_t scratch_ = 0;
  /// Of the threads in use, as they were found.
  std::map<pid_t, user_regs_struct> registers_;
};

}  // namespace perdure::process
