#pragma once

// What the suites that compare systems have in common.

#include <optional>
#include <string>
#include <vector>

#include "harness/contest.hpp"
#include "harness/files.hpp"
#include "harness/report.hpp"
#include "suites/settings.hpp"
#include "systems/peers.hpp"

namespace perdure::bench {

/// Systems from the catalog, loaded and ready for turns.
class Lineup {
 public:
  /// Reports each system's settings as the facts `SUITE_systems`.
  Lineup(const std::string& suite, const std::vector<std::string>& systems, std::uint64_t keys,
         Commits commits, const Settings& settings, Report& report);

  Results run(const Contest::Schedule& schedule) { return contest_.run(schedule); }

 private:
  ScratchDirectory directory_;  // Outlives the processes that use it.
  Contest contest_;
};

/// Appends the columns for a series' rate, and for `subject`'s rate as a multiple of `base`'s. The latter are
/// empty if either is null, or they are the same.
void append_ratio(Facts& row, const Series& series, const Series* subject, const Series* base);

/// As `append_ratio`, with the series as the base.
inline void append_comparison(Facts& row, const Series& series, const Series* subject) {
  append_ratio(row, series, subject, &series);
}

/// The median ratio of `subject` to whichever of `rivals` makes it lowest. None if either side did not run.
std::optional<double> ratio_to_fastest(const Results& results, const std::string& subject,
                                       const std::vector<std::string>& rivals);

}  // namespace perdure::bench
