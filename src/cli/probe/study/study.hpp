#pragma once

// What each write-back instruction costs real data structures, after chapter 3 of Arun KP,
// Facilitating Process Persistence in Hybrid Non-Volatile Memory Systems.

#include <string>
#include <string_view>
#include <vector>

#include "cli/probe/site.hpp"
#include "cli/probe/study/caches.hpp"
#include "cli/support/progress.hpp"

namespace perdure::cli::probe {

struct StudyRow {
  std::vector<std::string> labels;
  std::uint64_t working_set_bytes = 0;
  /// The time of an operation with no write-backs, no fences and no log.
  double baseline_ns = 0;
  /// For each instruction, the time with it over the baseline's.
  std::vector<double> slowdowns;
};

struct StudyTable {
  std::string_view name;
  std::string_view title;
  std::vector<std::string_view> label_names;
  std::vector<StudyRow> rows;
};

struct Study {
  std::vector<std::string> instructions;
  StudyTable structures = {
      "structures", "Data structures: slowdown against no write-backs", {"structure", "size"}, {}};
  StudyTable logging = {"logging", "An LRU list: slowdown against no log", {"log", "changes", "logged"}, {}};
  /// Has no rows if there is only one processor.
  StudyTable alongside = {"alongside",
                          "A program alongside: its slowdown when the structure writes back",
                          {"structure", "program"},
                          {}};
};

Study run_study(const Site& site, const Caches& caches, bool quick, ProgressLine& progress);

}  // namespace perdure::cli::probe
