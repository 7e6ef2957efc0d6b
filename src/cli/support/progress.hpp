#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace perdure::cli {

/// One line on standard error that says how far a job has come. It shows only on a terminal, only once the
/// job has proved long, and is wiped at the end. It can be passed as a `perdure::Progress`.
class ProgressLine {
 public:
  explicit ProgressLine(std::string_view activity, bool wanted = true);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// Cheap enough to call for every item. With a `total` of 0, which means unknown, it shows `done` itself.
  void operator()(std::uint64_t done, std::uint64_t total) {
    if (enabled_) update(done, total);
  }

  /// Moves on to the job's next stage.
  void start(std::string_view activity);

  /// Wipes the line, to make way for other output. The next update draws it again.
  void clear();

 private:
  void update(std::uint64_t done, std::uint64_t total);
  void draw(std::string_view amount);

  std::string activity_;
  bool enabled_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace perdure::cli
