#pragma once

// Runs an unchanged program under checkpoints, and resumes it. Each call is the whole work of a process,
// which must have no other thread and no other child. Failures before the program goes on throw `Error`.

#include <perdure/options.hpp>

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace perdure::process {

/// One that is durable.
struct Checkpoint {
  std::uint64_t number = 0;
  std::chrono::nanoseconds pause{};
  std::uint64_t log_bytes = 0;
  /// What the stacks took of that, and what their written pages would have.
  std::uint64_t stack_bytes = 0;
  std::uint64_t stack_page_bytes = 0;
};

struct Observer {
  std::function<void(std::string_view)> on_message;
  std::function<void(const Checkpoint&)> on_checkpoint;
};

struct Ending {
  enum class Kind {
    exited,        ///< With the status `number`.
    had_finished,  ///< The same, in an earlier call. Nothing has run.
    killed,        ///< By the signal `number`. It can be resumed.
    stopped,       ///< For a SIGTERM. It can be resumed.
  };

  Kind kind = Kind::exited;
  int number = 0;
  /// Whether the directory has this very state, and not an earlier one.
  bool is_saved = false;
};

struct RunOptions {
  std::filesystem::path directory;
  /// With none, 100 ms for a new run, and its own for one that is resumed.
  std::optional<std::chrono::microseconds> interval{};
  /// Of the directory and the tracker.
  Options storage{};
  /// For a new run: save what lies beyond the stack pointers too.
  bool keeps_whole_stacks = false;
  // For one that is resumed.
  bool takes_new_ids = false;
  bool trusts_files = false;
};

Ending run_program(const std::vector<std::string>& command, const RunOptions& options,
                   const Observer& observer);
Ending resume_program(const RunOptions& options, const Observer& observer);

}  // namespace perdure::process
