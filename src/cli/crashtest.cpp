#include <filesystem>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/support/json.hpp"
#include "cli/support/output.hpp"
#include "cli/support/progress.hpp"
#include "cli/text/escape.hpp"
#include "crashtest/driver.hpp"

namespace perdure::cli {
namespace {

namespace fs = std::filesystem;
using crashtest::quote_tail;
using crashtest::shell_quote;

constexpr std::uint64_t longest_timeout_s = 1'000'000;

void print_quoted(std::string_view heading, std::string_view output) {
  print_line("{}{}", heading, printable(quote_tail(output)));
}

class Crashtest final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.option("--run", "CMD", run_, "The shell command to record. It runs once, on the real heaps");
    arguments
        .option("--check", "CMD", test_.check.text,
                "The shell command that must succeed after every power cut. Its standard input is what the "
                "run had printed by then")
        .required = true;
    arguments.option("--states", "N", test_.max_states, "Run the check at most N times (default 1000)");
    arguments.option("--seed", "N", test_.seed, "Chooses the sample of states (default 1)");
    arguments.option("--timeout", "SECONDS", timeout_s_, "A check that takes longer has failed (default 60)");
    arguments.option("--keep", "DIR", keep_under_, "Keep a failing state under DIR (default .)");
    arguments.option("--replay", "STATE", replay_, "Instead of --run: check once the state kept in STATE");
    arguments.flag("--json", json_, "Report as JSON");
  }

  Exit run() override {
    validate();
    test_.check.timeout = std::chrono::seconds(timeout_s_);
    if (replay_) return replay();
    test_.run = *run_;
    test_.keep_under = fs::absolute(keep_under_);
    const crashtest::Report report = crashtest::run_crash_test(test_, ProgressLine("Checking crash states"));
    json_ ? print_as_json(report) : print_as_text(report);
    if (!report.failure && !report.check_opened_a_heap) {
      print_message("warning: the check never opened a heap that the run changed");
    }
    return report.failure ? Exit::negative : Exit::success;
  }

 private:
  void validate() const {
    const auto require = [](bool holds, std::string_view rule) {
      if (!holds) fail(ErrorCode::invalid_argument, "{}", rule);
    };
    require(run_.has_value() != replay_.has_value(), "crashtest takes either --run or --replay");
    require(test_.check.text.find_first_not_of(" \t\n") != std::string::npos, "--check needs a command");
    require(test_.max_states > 0, "--states must be at least 1");
    require(timeout_s_ > 0 && timeout_s_ <= longest_timeout_s, "--timeout must be from 1 to 1000000 seconds");
    require(fs::is_directory(keep_under_), "--keep must name a directory that exists");
  }

  [[nodiscard]] Exit replay() const {
    const crashtest::Verdict verdict = crashtest::replay(*replay_, test_.check);
    const bool passed = verdict.ending.is_success();
    if (json_) {
      JsonObject report;
      report.boolean("passed", passed).text("check_ending", verdict.ending.describe());
      report.text("check_output", verdict.output).print();
    } else {
      print(verdict.output);
      if (!verdict.output.empty() && !verdict.output.ends_with('\n')) print("\n");
      print_line("{}: the check {}", passed ? "Passed" : "FAILED", verdict.ending.describe());
    }
    return passed ? Exit::success : Exit::negative;
  }

  /// The check may name files relative to this directory.
  [[nodiscard]] std::string reproduction(const crashtest::Failure& failure) const {
    return format_text("cd {} && {} crashtest --replay {} --timeout {} --check {}",
                       shell_quote(fs::current_path().string()),
                       shell_quote(fs::read_symlink("/proc/self/exe").string()),
                       shell_quote(failure.kept.string()), timeout_s_, shell_quote(test_.check.text));
  }

  void print_as_text(const crashtest::Report& report) const {
    for (const std::string& heap : report.heaps) print_line("Recorded {}", escaped(heap));
    if (!report.failure) {
      print_line("Passed: {} on {} ({}), {} of them after a second cut during recovery",
                 count_of(report.checks, "check"), count_of(report.distinct_states, "distinct crash state"),
                 report.is_exhaustive ? "all that one cut can leave" : "a sample", report.recovery_checks);
      return;
    }
    const crashtest::Failure& failure = *report.failure;
    print_line("FAILED: check {} {}", report.checks, failure.verdict.ending.describe());
    print_line("Power failed {}.", printable(failure.cut));
    if (!failure.recovery_cut.empty()) {
      print_line("It failed again during the check's recovery, {}.", printable(failure.recovery_cut));
    }
    for (const std::string& heap : failure.unfinished_heaps) {
      print_line(
          "The run was still creating {}. Let the check accept a missing or empty heap, or create it first.",
          escaped(heap));
    }
    print_quoted(failure.run_output.empty() ? "The run had printed nothing." : "The run had last printed:",
                 failure.run_output);
    if (!failure.verdict.output.empty()) print_quoted("The check printed:", failure.verdict.output);
    print_line("The state is kept in {}. To reproduce:", escaped(failure.kept.string()));
    print_line("    {}", reproduction(failure));
  }

  void print_as_json(const crashtest::Report& report) const {
    JsonObject json;
    json.boolean("passed", !report.failure)
        .texts("heaps", report.heaps)
        .number("seed", test_.seed)
        .number("operations", report.operations)
        .number("checks", report.checks)
        .number("recovery_checks", report.recovery_checks)
        .number("distinct_states", report.distinct_states)
        .boolean("exhaustive", report.is_exhaustive);
    if (const auto& failure = report.failure) {
      json.text("cut", failure->cut)
          .text("recovery_cut", failure->recovery_cut)
          .text("run_output", failure->run_output)
          .text("check_ending", failure->verdict.ending.describe())
          .text("check_output", failure->verdict.output)
          .bytes("kept", failure->kept.string())
          .bytes("reproduce", reproduction(*failure));
    }
    json.print();
  }

  crashtest::CrashTest test_;
  std::optional<std::string> run_;
  std::optional<std::string> replay_;
  std::string keep_under_ = ".";
  std::uint64_t timeout_s_ = static_cast<std::uint64_t>(test_.check.timeout.count());
  bool json_ = false;
};

}  // namespace

const CommandEntry crashtest_command = {"crashtest", "Try a program's recovery on simulated power cuts",
                                        make_command<Crashtest>};

}  // namespace perdure::cli
