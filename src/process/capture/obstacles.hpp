#pragma once

#include <string>
#include <vector>

#include "base/format.hpp"

namespace perdure::process {

/// What a process has that could not be restored. Each is a phrase, such as "a socket (descriptor 3)".
struct Obstacles {
  template <class... Args>
  void add(fmt::format_string<Args...> pattern, Args&&... args) {
    found.push_back(format_erased(pattern, fmt::make_format_args(args...)));
  }

  std::vector<std::string> found;
};

}  // namespace perdure::process
