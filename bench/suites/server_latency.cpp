// The time to a reply at half of full load, against volatile memcached.

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "harness/statistics.hpp"
#include "suites/server_lineup.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

double slowest_full_rate(ServerLineup& lineup, unsigned write_percent, const Settings& settings) {
  const Turn turn = server_turn(write_percent, unpipelined_traffic, settings.seconds(0.2));
  double slowest = std::numeric_limits<double>::infinity();
  const Results results = lineup.run(rounds_until_fold(settings, turn, 3, 3));
  for (const Series& series : results.series) slowest = std::min(slowest, quantile(series.rates(), 0.5));
  return slowest;
}

Results run_at_rate(ServerLineup& lineup, unsigned write_percent, double rate, const Settings& settings) {
  Turn turn = server_turn(write_percent, unpipelined_traffic, settings.seconds(1));
  turn.traffic.requests_per_s = rate;
  if (write_percent < 50) return lineup.run(rounds_until_fold(settings, turn, 5, 5));
  // At this rate a fold cycle is long, so a warm-up at full speed finds the start of one.
  const Turn burst = server_turn(100, {unpipelined_traffic.connections, 8}, settings.seconds(0.1));
  return lineup.run(whole_fold_cycles(settings, turn, 3), whole_fold_cycles(settings, burst, 1));
}

std::vector<double> latencies_by_round(const Series& series, double ServerFigures::* percentile) {
  return by_round(series, [&](const TurnResult& turn) { return turn.server.*percentile; });
}

Facts latency_row(unsigned write_percent, double rate, const Series& series) {
  const std::vector<double> p99_ms = latencies_by_round(series, &ServerFigures::latency_p99_ms);
  return {{"write_percent", std::uint64_t{write_percent}},
          {"system", series.system},
          {"offered_per_s", rate},
          {"ops_per_s", quantile(series.rates(), 0.5)},
          {"median_ms", quantile(latencies_by_round(series, &ServerFigures::latency_median_ms), 0.5)},
          {"p99_ms", quantile(p99_ms, 0.5)},
          {"worst_p99_ms", quantile(p99_ms, 1)},
          {"p999_ms", quantile(latencies_by_round(series, &ServerFigures::latency_p999_ms), 0.5)},
          {"rounds", std::uint64_t{series.turns.size()}},
          {"folds", folds_of(series)},
          {"round_p99_ms", p99_ms}};
}

/// The median of the round-by-round differences.
double p99_excess_ms(const Series& ours, const Series& theirs) {
  std::vector<double> excess_ms = latencies_by_round(ours, &ServerFigures::latency_p99_ms);
  for (std::size_t round = 0; round < excess_ms.size(); ++round) {
    excess_ms[round] -= theirs.turns.at(round).server.latency_p99_ms;
  }
  return quantile(excess_ms, 0.5);
}

}  // namespace

void run_server_latency(const Settings& settings, Report& report) {
  const ValueSizes sizes(settings.value_bytes_or({usual_value_bytes}).front());
  ServerLineup lineup("server_latency", settings.chosen_systems({"perdure", "memcached"}, {"perdure-none"}),
                      server_setup(settings, sizes), report);
  Table table{"server_latency", "open loop at half of the slowest server's full rate; the median round"};
  for (const unsigned write_percent : settings.chosen_write_percents()) {
    show_progress(fmt::format("server_latency: {}% writes", write_percent));
    const double rate = slowest_full_rate(lineup, write_percent, settings) / 2;
    const Results results = run_at_rate(lineup, write_percent, rate, settings);
    for (const Series& series : results.series)
      table.rows.push_back(latency_row(write_percent, rate, series));
    const Series* perdure = results.find("perdure");
    const Series* memcached = results.find("memcached");
    if (perdure == nullptr || memcached == nullptr) continue;
    report.require_at_most(
        fmt::format("Server p99 latency, {}% writes, above memcached's (ms)", write_percent),
        p99_excess_ms(*perdure, *memcached), 2);
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
