#pragma once

#include <perdure/options.hpp>

#include <memory>
#include <optional>

#include "process/capture/descriptors.hpp"
#include "process/capture/layout.hpp"
#include "process/capture/memory_watch.hpp"
#include "process/capture/threads.hpp"

namespace perdure::process {

/// Takes the checkpoints of one process. `capture` and `store` may run on different threads, in turn.
class Capturer {
 public:
  struct Settings {
    /// Its `process` is not looked at.
    Run run;
    Options::Tracker tracker = Options::Tracker::automatic;
    std::vector<int> inherited_descriptors;
    /// How far the process's clocks are ahead of ours.
    std::array<std::int64_t, 2> clock_shifts_ns{};
  };

  enum class Occasion { start, interval, stop };

  struct Stored {
    Vault::Committed committed;
    /// What saving the stacks by whole pages would have taken.
    std::uint64_t stack_page_bytes = 0;
  };

  Capturer(Tracee& tracee, Vault& vault, Settings settings);

  /// The process is paused, and has just been restored to what the vault found.
  void take_as_stored(const ProcessState& restored);

  /// A look at the running process. It may miss some, or see some that have just gone.
  std::vector<std::string> glance();

  /// The process is paused. Returns the obstacles, and if there are none `store` must follow. After an
  /// `Error` it is of no further use.
  std::vector<std::string> capture(Occasion occasion);
  /// Durable on return.
  Stored store();

  /// Makes the outputs durable, and then the program's end. After a `capture` that has thrown, too.
  void store_exit(int status);

 private:
  /// Two counts that change when a child or an input has ended.
  using Company = std::pair<std::uint64_t, std::size_t>;

  void survey(ProcessState& state, std::vector<Mapped>& maps, Obstacles& obstacles, Outputs* outputs,
              bool has_run);
  void describe_threads(ProcessState& state, std::span<const Mapped> maps, Obstacles& obstacles);
  void start_watching(Puppet& puppet);
  void note_reading();

  Tracee& tracee_;
  Vault& vault_;
  Settings settings_;
  Host host_;
  std::uint64_t own_filters_;
  Layout layout_;
  Outputs outputs_;
  Changes changes_;

  // Of the program that the process now runs.
  std::optional<unsigned> exec_count_;
  std::unique_ptr<RemoteMemory> memory_;
  std::unique_ptr<MemoryWatch> watch_;
  /// What the vault has, while there is no watch.
  std::vector<Range> stored_;
  ThreadSurvey threads_;

  std::set<std::string> used_pipes_;
  Company company_{};
  ProcessState captured_;
  std::uint64_t stack_page_bytes_ = 0;
};

}  // namespace perdure::process
