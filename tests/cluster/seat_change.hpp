#pragma once

#include <atomic>
#include <cstddef>
#include <future>

#include "cluster/trial.hpp"

namespace perdure::testing {

/// An operator who adds a member that the trial lacks, or removes one that it has, and who tries until that
/// is done, whatever happens to the cluster meanwhile.
class SeatChange {
 public:
  SeatChange(Trial& trial, std::size_t member);
  SeatChange(const SeatChange&) = delete;
  SeatChange& operator=(const SeatChange&) = delete;
  ~SeatChange() { is_abandoned_ = true; }

  /// Heals the cluster, and waits for the change. A removed member is then wiped.
  void complete();

 private:
  Trial& trial_;
  std::size_t member_;
  bool is_addition_;
  std::atomic<bool> is_abandoned_ = false;
  std::future<void> errand_;
};

}  // namespace perdure::testing
