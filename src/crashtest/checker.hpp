#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "crashtest/scratch.hpp"
#include "crashtest/shell.hpp"
#include "crashtest/stage.hpp"
#include "medium/sim/trace.hpp"

namespace perdure::crashtest {

/// Names the file that holds what the run had printed. The check's standard input is the same file.
inline constexpr const char* output_variable = "PERDURE_CRASHTEST_OUTPUT";

struct CheckCommand {
  std::string text;
  std::chrono::seconds timeout{60};
};

struct Verdict {
  Ending ending;
  /// The check's standard output and error.
  std::string output;
};

/// Runs the user's check on crash states, and records what it does to them.
class Checker {
 public:
  Checker(const Shell& shell, const Stage& stage, CheckCommand command);

  /// Throws if the shell cannot start the check.
  Verdict check(const CrashState& state, std::string_view run_output);

  /// Of the last check.
  [[nodiscard]] sim::Trace trace() const;

 private:
  const Shell& shell_;
  const Stage& stage_;
  CheckCommand command_;
  Scratch recording_;
};

/// The last few lines of a command's output, indented, each after a newline.
std::string quote_tail(std::string_view output);

}  // namespace perdure::crashtest
