// How much longer a program takes for the same work under `perdure run`.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <numeric>
#include <tuple>

#include "harness/contest.hpp"
#include "harness/files.hpp"
#include "harness/statistics.hpp"
#include "process/checkpointed_run.hpp"
#include "process/pages_mailbox.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

struct OverheadCase {
  unsigned interval_ms;
  std::uint64_t size_mib;
  std::uint64_t pages_per_interval;
  double intervals_per_turn;
  unsigned rounds;
  std::optional<double> target_percent;
};

struct Overhead {
  Spread ratio;
  double overall_ratio = 0;
  std::uint64_t folds = 0;
  double checkpoints_per_s = 0;
  double median_pause_ms = 0;
  double worst_pause_ms = 0;
  double median_log_kib = 0;
  double first_pause_ms = 0;
};

/// Two copies of the program, of which one is checkpointed. Both stay alive, so that the rounds add up to one
/// long run, with its folds.
class OverheadBench {
 public:
  OverheadBench(const Settings& settings, const OverheadCase& plan, const std::filesystem::path& home)
      : plan_(plan),
        rounds_(settings.rounds.value_or(plan.rounds)),
        steps_(static_cast<std::uint64_t>(std::ceil(settings.seconds(plan.intervals_per_turn) *
                                                    static_cast<double>(plan.pages_per_interval)))),
        alone_mailbox_(home / "alone"),
        checkpointed_mailbox_(home / "checkpointed"),
        alone_(alone_mailbox_.command(plan.size_mib), home / "alone.output"),
        spins_(calibrate(settings)),
        run_(settings, home, plan.interval_ms, checkpointed_mailbox_.command(plan.size_mib)) {}

  Overhead measure() {
    Overhead result;
    result.first_pause_ms = run_.await_whole_checkpoint(plan_.size_mib << 20).pause_ms;
    run_.send_signal(SIGSTOP);
    for (unsigned round = 0; round < rounds_; ++round) {
      for (std::size_t place = 0; place < 2; ++place) {
        in_round_order(place, 2, round) == 0 ? take_turn_alone() : take_checkpointed_turn();
      }
    }
    const auto total = [](const std::vector<double>& all) { return std::reduce(all.begin(), all.end()); };
    result.ratio = paired_ratio(checkpointed_seconds_, alone_seconds_);
    result.overall_ratio = total(checkpointed_seconds_) / total(alone_seconds_);
    result.folds = folds_;
    result.checkpoints_per_s = static_cast<double>(timed_checkpoints_) / total(checkpointed_seconds_);
    result.median_pause_ms = quantile(pauses_ms_, 0.5);
    result.worst_pause_ms = quantile(pauses_ms_, 1);
    result.median_log_kib = quantile(logged_kib_, 0.5);
    return result;
  }

 private:
  /// The spins in a step at which the program, alone, changes its pages in one interval.
  std::uint64_t calibrate(const Settings& settings) {
    const double trial_spins = std::ceil(settings.seconds(10'000'000));
    std::vector<double> trials_ns(5);
    for (double& trial_ns : trials_ns) {
      const unsigned order = alone_mailbox_.order_work(1, static_cast<std::uint64_t>(trial_spins));
      trial_ns = static_cast<double>(alone_mailbox_.await_answer(order, alone_));
    }
    const double step_ns = plan_.interval_ms * 1e6 / static_cast<double>(plan_.pages_per_interval);
    return static_cast<std::uint64_t>(step_ns * trial_spins / quantile(trials_ns, 0.5));
  }

  /// Returns the timed order, once the program is at it. Half an interval of work comes first, so that the
  /// timed part neither starts nor ends near a checkpoint, where chance would decide whether it counts.
  unsigned start_turn(PagesMailbox& mailbox, const Program& runner) const {
    const unsigned lead_in = mailbox.order_work(std::min(plan_.pages_per_interval / 2, steps_), spins_);
    const unsigned timed = mailbox.order_work(steps_, spins_);
    std::ignore = mailbox.await_answer(lead_in, runner);
    return timed;
  }

  static double seconds_of(std::uint64_t time_ns) { return static_cast<double>(time_ns) / 1e9; }

  void take_turn_alone() {
    alone_seconds_.push_back(
        seconds_of(alone_mailbox_.await_answer(start_turn(alone_mailbox_, alone_), alone_)));
  }

  /// The supervisor is stopped between these turns, so that its work burdens no other.
  void take_checkpointed_turn() {
    const std::uint64_t first_unfolded = run_.first_unfolded();
    const std::size_t earlier_count = run_.checkpoints().size();
    run_.send_signal(SIGCONT);
    // If it was stopped within a pause, it takes that for a long one, and puts the second of these off.
    run_.await_checkpoint_after(earlier_count + 1);
    const unsigned order = start_turn(checkpointed_mailbox_, run_.supervisor());
    const std::size_t first = run_.checkpoints().size();
    checkpointed_seconds_.push_back(seconds_of(checkpointed_mailbox_.await_answer(order, run_.supervisor())));
    const std::size_t count = run_.checkpoints().size() - first;
    timed_checkpoints_ += count;
    run_.await_checkpoint_after(first + count);
    run_.send_signal(SIGSTOP);
    // A turn that was too short for any is described by the next.
    for (const ReportedCheckpoint& checkpoint :
         std::span(run_.checkpoints()).subspan(first, std::max<std::size_t>(count, 1))) {
      pauses_ms_.push_back(checkpoint.pause_ms);
      logged_kib_.push_back(static_cast<double>(checkpoint.log_bytes) / 1024);
    }
    if (run_.first_unfolded() != first_unfolded) ++folds_;
  }

  const OverheadCase& plan_;
  unsigned rounds_;
  std::uint64_t steps_;
  PagesMailbox alone_mailbox_;
  PagesMailbox checkpointed_mailbox_;
  Program alone_;
  std::uint64_t spins_;
  CheckpointedRun run_;

  std::vector<double> alone_seconds_;
  std::vector<double> checkpointed_seconds_;
  std::vector<double> pauses_ms_;
  std::vector<double> logged_kib_;
  std::size_t timed_checkpoints_ = 0;
  std::uint64_t folds_ = 0;
};

double percent_slower(double ratio) { return 100 * (ratio - 1); }

}  // namespace

void run_process_overhead(const Settings& settings, Report& report) {
  // At 100 ms the rounds log enough for a fold of the full size.
  const std::array<OverheadCase, 3> cases{
      {{100, settings.process_mib, 1000, 20, 11, 10},
       {1000, settings.process_mib, 1000, 2, 5, 2},
       {10, std::min<std::uint64_t>(settings.process_mib, 4), 10, 50, 7, {}}}};
  Table table{"process_overhead", "the same work under perdure run and alone; slowdowns in percent"};
  for (const OverheadCase& plan : cases) {
    if (!settings.intervals_ms.empty() && std::ranges::count(settings.intervals_ms, plan.interval_ms) == 0)
      continue;
    show_progress(fmt::format("process_overhead: {} MiB at {} ms", plan.size_mib, plan.interval_ms));
    const ScratchDirectory home(settings.directory);
    const Overhead found =
        in_child("driver", [&] { return OverheadBench(settings, plan, home.path()).measure(); });
    table.rows.push_back({{"interval_ms", std::uint64_t{plan.interval_ms}},
                          {"mib", plan.size_mib},
                          {"pages", plan.pages_per_interval},
                          {"slowdown", percent_slower(found.ratio.median)},
                          {"q1", percent_slower(found.ratio.low)},
                          {"q3", percent_slower(found.ratio.high)},
                          {"overall", percent_slower(found.overall_ratio)},
                          {"folds", found.folds},
                          {"checkpoints_per_s", found.checkpoints_per_s},
                          {"pause_ms", found.median_pause_ms},
                          {"worst_pause_ms", found.worst_pause_ms},
                          {"log_kib", found.median_log_kib},
                          {"first_pause_ms", found.first_pause_ms}});
    if (!plan.target_percent) continue;
    report.require_at_most(fmt::format("Process slowdown at {} ms intervals (%)", plan.interval_ms),
                           percent_slower(found.ratio.median), *plan.target_percent);
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
