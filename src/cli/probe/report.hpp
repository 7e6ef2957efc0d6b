#pragma once

#include <optional>
#include <string>

#include "cli/probe/advice.hpp"
#include "cli/probe/study/study.hpp"

namespace perdure::cli::probe {

struct Report {
  Site site;
  bool has_userfaultfd = false;
  /// Why not, if it has not.
  std::string tracker_note;
  Costs costs;
  Advice advice;
  std::optional<Study> study;
};

void print_report(const Report& report);
void print_report_as_json(const Report& report);

}  // namespace perdure::cli::probe
