#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "suites/suites.hpp"

namespace perdure::bench {

struct Request {
  Settings settings;
  std::vector<Suite> suites;
  /// Empty for no JSON.
  std::filesystem::path json_file;
};

/// None if it has printed the help instead. Throws for a bad argument.
std::optional<Request> parse_command_line(int argc, char** argv);

}  // namespace perdure::bench
