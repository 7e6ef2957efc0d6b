#include "crashtest/checker.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "medium/sim/shared_recording.hpp"

namespace perdure::crashtest {

Checker::Checker(const Shell& shell, const Stage& stage, CheckCommand command)
    : shell_(shell), stage_(stage), command_(std::move(command)) {}

Verdict Checker::check(const CrashState& state, std::string_view run_output) {
  stage_.put(state);
  sim::start_recording(recording_.path(), {});
  const std::filesystem::path told = recording_ / "run-output";
  const std::filesystem::path output = sim::output_of_recording(recording_.path());
  write_text(told, run_output);
  const Ending ending =
      shell_.run({.text = command_.text,
                  .input = told,
                  .output = output,
                  .errors = output,
                  .environment = {{sim::recording_variable, recording_.path()}, {output_variable, told}},
                  .timeout = command_.timeout});
  Verdict verdict{ending, read_text(output)};
  if (ending.never_started()) {
    fail(ErrorCode::invalid_argument, "the check could not be started: it {}{}", ending.describe(),
         quote_tail(verdict.output));
  }
  return verdict;
}

sim::Trace Checker::trace() const { return sim::read_recording(recording_.path()); }

std::string quote_tail(std::string_view output) {
  constexpr std::size_t max_lines = 10;
  constexpr std::size_t max_bytes = 4 * kib;
  if (output.ends_with('\n')) output.remove_suffix(1);
  output.remove_prefix(output.size() - std::min(output.size(), max_bytes));
  std::string quoted;
  for (std::size_t lines = 0; lines < max_lines && !output.empty(); ++lines) {
    const std::size_t newline = output.rfind('\n');
    quoted.insert(0, format_text("\n    {}", output.substr(newline + 1)));
    output = output.substr(0, newline == std::string_view::npos ? 0 : newline);
  }
  return quoted;
}

}  // namespace perdure::crashtest
