#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/program.hpp"
#include "suites/settings.hpp"

namespace perdure::bench {

/// Throws, with the end of the program's output, if it ends first or if minutes pass.
void await_event(const Program& program, const char* event, const std::function<bool()>& has_happened);

/// A line of `perdure run --report`.
struct ReportedCheckpoint {
  std::uint64_t number = 0;
  double pause_ms = 0;
  std::uint64_t log_bytes = 0;
  std::uint64_t stack_bytes = 0;
  std::uint64_t stack_page_bytes = 0;
};

/// A program under `perdure run`, and later under `perdure resume`.
class CheckpointedRun {
 public:
  /// Keeps its files in `home`, which must exist.
  CheckpointedRun(const Settings& settings, std::filesystem::path home, unsigned interval_ms,
                  const std::vector<std::string>& command);

  /// Throws if it has been ended and not resumed.
  [[nodiscard]] const Program& supervisor() const { return supervisor_.value(); }
  [[nodiscard]] std::filesystem::path directory() const { return home_ / "checkpoints"; }

  /// All that have been reported so far.
  const std::vector<ReportedCheckpoint>& checkpoints();
  /// Waits until there are more than `count`.
  void await_checkpoint_after(std::size_t count);
  /// Waits for a checkpoint of at least this size, and then for the fold that it sets off, if any.
  ReportedCheckpoint await_whole_checkpoint(std::uint64_t size_bytes);
  /// The number of the log's first checkpoint, which each fold raises.
  [[nodiscard]] std::uint64_t first_unfolded() const;
  std::uint64_t unfolded_bytes();

  void send_signal(int number) const;
  /// Sends the supervisor a signal, and waits until it has gone.
  void end_by(int signal_number);
  /// `options` are for the directory, beside those of the settings.
  void resume(const std::string& options);

 private:
  void start(std::vector<std::string> arguments, const std::string& options,
             const std::vector<std::string>& last_arguments);

  const Settings& settings_;
  std::filesystem::path home_;
  std::ifstream report_;
  std::string unfinished_line_;
  std::vector<ReportedCheckpoint> checkpoints_;
  unsigned start_count_ = 0;
  std::optional<Program> supervisor_;
};

}  // namespace perdure::bench
