#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/threads.hpp"

namespace perdure::stream {

/// When in an iteration the program is done with one array. Times count from the last snapshot. It is only a
/// guess: a wrong one wastes a write.
class Forecast {
 public:
  using Duration = Clock::duration;

  /// A look at a few of the array's words found them like this.
  void observe(std::uint64_t sample, Duration now) {
    is_changing_ = sample_ && sample != sample_;
    if (is_changing_) changed_at_ = now;
    sample_ = sample;
  }

  /// Never in the first iteration, nor while a change that the last one made is still to come.
  [[nodiscard]] bool is_finished_at(Duration now) const {
    return ready_at_ && now >= *ready_at_ && (!expects_change_ || changed_at_) && !is_changing_;
  }

  /// `was_wrong` says that it was written early, and then changed.
  void end_iteration(Duration length, bool was_wrong) {
    // As in Phoenix: later at once after a miss, and earlier slowly. This covers what the samples do not see.
    constexpr unsigned hits_before_trying_earlier = 4;
    if (was_wrong) {
      caution_ = std::min(length, std::max(2 * caution_, length / 8));
      hits_ = 0;
    } else if (++hits_ % hits_before_trying_earlier == 0) {
      caution_ -= std::min(caution_, length / 16);
    }
    expects_change_ = changed_at_.has_value();
    ready_at_ = changed_at_.value_or(Duration{}) + length / 64 + caution_;
    changed_at_.reset();
  }

 private:
  std::optional<std::uint64_t> sample_;
  std::optional<Duration> changed_at_;
  std::optional<Duration> ready_at_;
  Duration caution_{};
  unsigned hits_ = 0;
  bool expects_change_ = false;
  bool is_changing_ = false;
};

}  // namespace perdure::stream
