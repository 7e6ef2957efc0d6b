#pragma once

// What it costs to make something durable, by each means that the machine has.

#include <string>
#include <vector>

#include "cli/probe/site.hpp"
#include "cli/support/progress.hpp"

namespace perdure::cli::probe {

/// Each time covers the stores, the instruction and one fence.
struct LineCost {
  std::string instruction;
  double one_line_ns = 0;
  double sixteen_lines_ns = 0;
  /// Of one line that is read and changed again at once, which is slow if the instruction evicted it.
  double same_line_ns = 0;
};

/// Each time covers a write over blocks that are on the disk already, and `fdatasync`.
struct SyncCost {
  double block_median_us = 0;
  double block_p99_us = 0;
  double mebibyte_median_us = 0;
};

/// In each list, the instruction that `auto` would choose comes first.
struct Costs {
  std::vector<LineCost> write_backs;
  std::vector<LineCost> streams;
  SyncCost sync;
};

Costs measure_costs(const Site& site, bool quick, ProgressLine& progress);

}  // namespace perdure::cli::probe
