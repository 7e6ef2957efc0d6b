#pragma once

#include <string>
#include <vector>

#include "cli/probe/costs.hpp"
#include "cli/probe/site.hpp"

namespace perdure::cli::probe {

struct Advice {
  /// An option string. It never names `dax-emulated`, which is not durable.
  std::string options;
  std::vector<std::string> notes;
};

Advice advise(const Site& site, const Costs& costs, bool has_userfaultfd);

}  // namespace perdure::cli::probe
