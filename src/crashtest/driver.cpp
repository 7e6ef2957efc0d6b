#include "crashtest/driver.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/error.hpp"
#include "crashtest/disk_model.hpp"
#include "crashtest/explorer.hpp"
#include "crashtest/kept_state.hpp"
#include "crashtest/trace_text.hpp"
#include "medium/sim/shared_recording.hpp"

namespace perdure::crashtest {
namespace {

using Kind = sim::Operation::Kind;

constexpr std::uint64_t checkpointed_sections = 64;
/// A recovery is cut this many times or not at all, since its first cuts are always the plain ones.
constexpr std::uint64_t cuts_per_recovery = 8;

struct Recorded {
  sim::Trace trace;
  std::string output;
};

Recorded record_run(const Shell& shell, const CrashTest& test) {
  const Scratch recording;
  sim::start_recording(recording.path(), {test.seed, checkpointed_sections});
  const std::filesystem::path output = sim::output_of_recording(recording.path());
  const Ending ending = shell.run({.text = test.run,
                                   .output = output,
                                   .errors = recording / "errors",
                                   .environment = {{sim::recording_variable, recording.path()}}});
  if (!ending.is_success()) {
    const std::string errors = read_text(recording / "errors");
    fail(ErrorCode::invalid_argument, "the run {}, so nothing was checked{}{}", ending.describe(),
         ending.never_started() ? "" : ". If it is meant to end that way, add '|| true' to it",
         quote_tail(errors.empty() ? read_text(output) : errors));
  }
  return {sim::read_recording(recording.path()), read_text(output)};
}

/// Whether the cut fell before the run's first section on a heap that the run created.
bool is_unfinished(const std::string& heap, const sim::Trace& trace, std::size_t step) {
  bool is_created = false;
  for (std::size_t at = 0; at < trace.operations.size(); ++at) {
    const sim::Operation& operation = trace.operations[at];
    if (operation.directory != heap) continue;
    is_created = is_created || operation.kind == Kind::make_directory;
    if (operation.kind == Kind::first_section) return is_created && step <= at;
  }
  return is_created;
}

class Driver {
 public:
  Driver(const CrashTest& test, const Recorded& run, Checker& checker, Report& report)
      : test_(test), run_(run), checker_(checker), report_(report) {}

  /// Returns false once a check has failed.
  bool try_cut(const Cut& cut) {
    if (!passes(cut.state, cut)) return false;
    // Second cuts get what the first ones leave of the budget, spread evenly over the run.
    const std::uint64_t first_cuts = report_.checks - report_.recovery_checks;
    const double earned = static_cast<double>(test_.max_states - cut.planned_cuts) *
                          static_cast<double>(first_cuts) / static_cast<double>(cut.planned_cuts);
    const bool is_due = earned >= static_cast<double>(report_.recovery_checks + cuts_per_recovery);
    if (!is_due && report_.check_opened_a_heap) return true;

    sim::Trace recovery = checker_.trace();
    std::erase_if(recovery.operations, [&](const auto& each) { return !cut.state.contains(each.directory); });
    report_.check_opened_a_heap = report_.check_opened_a_heap || !recovery.operations.empty();
    if (is_due) cut_recovery(cut, recovery);
    return !report_.failure;
  }

 private:
  /// Stops at the check's first section: what it then writes is no longer the run's doing.
  void cut_recovery(const Cut& cut, sim::Trace& recovery) {
    const auto end = std::ranges::find(recovery.operations, Kind::first_section, &sim::Operation::kind);
    recovery.operations.erase(end, recovery.operations.end());
    explore(recovery, {cuts_per_recovery, test_.seed + report_.checks}, [&](const Cut& second) {
      CrashState state = second.state;
      state.insert(cut.state.begin(), cut.state.end());
      if (seen_.contains(fingerprint(state))) return true;
      ++report_.recovery_checks;
      return passes(state, cut, describe(second, recovery));
    });
  }

  bool passes(const CrashState& state, const Cut& cut, std::string recovery_cut = "") {
    const std::string_view printed = std::string_view(run_.output).substr(0, cut.acknowledged);
    Verdict verdict = checker_.check(state, printed);
    ++report_.checks;
    seen_.insert(fingerprint(state));
    report_.distinct_states = seen_.size();
    if (verdict.ending.is_success()) return true;

    Failure& failure = report_.failure.emplace();
    failure.cut = describe(cut, run_.trace);
    failure.recovery_cut = std::move(recovery_cut);
    failure.run_output = printed;
    failure.verdict = std::move(verdict);
    for (const std::string& heap : report_.heaps) {
      if (is_unfinished(heap, run_.trace, cut.step)) failure.unfinished_heaps.push_back(heap);
    }
    const std::string story = format_text("Power failed {}.\n\n{}", failure.cut, list_operations(run_.trace));
    failure.kept = keep_state({state, failure.run_output}, story, test_.keep_under);
    return false;
  }

  const CrashTest& test_;
  const Recorded& run_;
  Checker& checker_;
  Report& report_;
  std::unordered_set<std::uint64_t> seen_;
};

}  // namespace

Report run_crash_test(const CrashTest& test,
                      detail::FunctionRef<void(std::uint64_t done, std::uint64_t total)> progress) {
  const Shell shell;
  const Recorded run = record_run(shell, test);
  Report report;
  report.heaps = changed_directories(run.trace);
  report.operations = run.trace.operations.size();
  if (report.heaps.empty()) {
    fail(ErrorCode::invalid_argument,
         "the run changed no heap, so there is nothing to check. It must write to a heap that is neither "
         "readonly nor durability=none, and must pass the variable {} on to its programs",
         sim::recording_variable);
  }

  Stage stage(report.heaps);
  Checker checker(shell, stage, test.check);
  Driver driver(test, run, checker, report);
  const ExplorationPlan plan{test.max_states - test.max_states / 4, test.seed};
  report.is_exhaustive = explore(run.trace, plan, [&](const Cut& cut) {
                           progress(report.checks - report.recovery_checks, cut.planned_cuts);
                           return driver.try_cut(cut);
                         }).is_exhaustive;
  stage.restore();
  return report;
}

Verdict replay(const std::filesystem::path& kept, const CheckCommand& check) {
  const KeptState state = load_state(kept);
  std::vector<std::string> paths;
  paths.reserve(state.heaps.size());
  for (const auto& [path, snapshot] : state.heaps) paths.push_back(path);

  const Shell shell;
  Stage stage(paths);
  Verdict verdict = Checker(shell, stage, check).check(state.heaps, state.output);
  stage.restore();
  return verdict;
}

}  // namespace perdure::crashtest
