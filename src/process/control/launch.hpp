#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <future>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/descriptor.hpp"
#include "process/control/tracee.hpp"

namespace perdure::process {

/// Lets this process give its children namespaces. An ordinary user gets a user namespace for that, with the
/// same ids as outside. The process must have only one thread. Throws `Error` if that is forbidden.
void prepare_for_namespaces();

struct LaunchPlan {
  /// It is looked for in PATH.
  std::vector<std::string> command;
  sigset_t blocked_signals{};
  bool ignores_child_signal = false;

  // For a process that is to be restored.

  /// Its descriptors, each with ours that it is made from. If there are none, it inherits.
  std::optional<std::vector<std::pair<int, int>>> descriptors{};
  /// If not 0, it gets this id in a namespace of its own, and may choose those of its threads.
  pid_t id = 0;
  /// How far its monotonic and boot clocks are ahead of ours. It needs an `id`.
  std::array<std::int64_t, 2> clock_shifts_ns{};
};

/// A child process, paused before its first instruction. It dies with this object, or this process.
class Launch {
 public:
  /// Throws `Error` if the program cannot be started.
  explicit Launch(const LaunchPlan& plan);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch() { end(); }

  Tracee& tracee() {
    return *tracee_;
  }  // NOLINT(bugprone-unchecked-optional-access): the constructor makes it

 private:
  void end() noexcept;

  /// The kernel ties the child's life to the thread that made it, and that can start no other once it has
  /// asked for a namespace.
  std::thread parent_;
  std::promise<void> dismissed_;
  pid_t keeper_ = 0;
  std::optional<Tracee> tracee_;
};

}  // namespace perdure::process
