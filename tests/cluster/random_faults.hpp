#pragma once

#include <cstddef>
#include <vector>

#include "cluster/trial.hpp"

namespace perdure::testing {

/// Seeded kills, restarts, pauses, partitions and transfers, on a trial that has traffic.
class RandomFaults {
 public:
  explicit RandomFaults(Trial& trial) : trial_(trial) {}

  /// Causes one or more faults, lets them last a while, and heals them. Every other time or so it then
  /// waits until the cluster works again; otherwise the next faults meet its recovery.
  void run_round();

  /// Whether each kind of fault has had a turn.
  [[nodiscard]] bool has_tried_all() const;

 private:
  void cause_next();
  void linger();
  /// All members, and more often than not the leader first.
  std::vector<std::size_t> choose_victims();

  Trial& trial_;
  /// The kinds are dealt like cards, so that even a short run has all of them.
  std::vector<std::size_t> deck_;
  std::size_t dealt_ = 0;
};

}  // namespace perdure::testing
