#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "process/runs.hpp"

namespace perdure::cli {

/// What `perdure run` and `perdure resume` share.
class RunArguments {
 public:
  void declare(Arguments& arguments);

  /// Calls `supervise`, and ends as the program has: with its status, or by its signal.
  Exit run(
      const std::function<process::Ending(const process::RunOptions&, const process::Observer&)>& supervise);

  std::string directory;
  process::RunOptions options;

 private:
  std::string storage_;
  std::optional<std::string> report_;
};

}  // namespace perdure::cli
