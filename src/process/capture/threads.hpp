#pragma once

#include <map>

#include "process/capture/obstacles.hpp"
#include "process/control/puppet.hpp"

namespace perdure::process {

/// Describes the threads of a paused process, and what else only they can ask the kernel.
class ThreadSurvey {
 public:
  /// Fills in the threads, the signals' actions, the timers and the `brk`. `more` may have the main thread
  /// make further calls. The threads are left as they were found, even if this throws.
  void describe(Tracee& tracee, const RemoteMemory& memory, Puppet& puppet, std::string_view status,
                ProcessState& state, Obstacles& obstacles, detail::FunctionRef<void()> more);

 private:
  /// What does not change while a thread lives, or is not to be seen again.
  struct Known {
    std::int32_t own_id = 0;
    /// The last call that a pause has found it in.
    user_regs_struct call{};
  };

  Thread read_thread(Tracee& tracee, const RemoteMemory& memory, pid_t id, std::size_t register_bytes);
  void make_restartable(pid_t id, user_regs_struct& registers, const RemoteMemory& memory,
                        Obstacles& obstacles);

  std::map<pid_t, Known> known_;
};

}  // namespace perdure::process
