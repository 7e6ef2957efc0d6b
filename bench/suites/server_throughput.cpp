// Requests a second, and CPU time a request, of `perdure serve` against volatile memcached.

#include <fmt/core.h>

#include "harness/statistics.hpp"
#include "suites/lineup.hpp"
#include "suites/server_lineup.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

/// A size of value, a depth of pipelining and a share of writes.
struct ThroughputCell {
  unsigned value_bytes = 0;
  unsigned depth = 0;
  unsigned write_percent = 0;

  [[nodiscard]] bool has_targets() const { return value_bytes == usual_value_bytes; }
  [[nodiscard]] std::string name() const { return fmt::format("{}% writes, depth {}", write_percent, depth); }

  [[nodiscard]] Contest::Schedule schedule(const Settings& settings) const {
    const Traffic traffic = depth == 1 ? unpipelined_traffic : Traffic{pipelined_traffic.connections, depth};
    const auto lasting = [&](double seconds) {
      return server_turn(write_percent, traffic, settings.seconds(seconds));
    };
    if (write_percent < 50) {
      return rounds_until_fold(settings, lasting(0.25), has_targets() ? 15 : 5, has_targets() ? 40 : 10);
    }
    if (!has_targets()) return whole_fold_cycles(settings, lasting(0.4), 3);
    return whole_fold_cycles(settings, lasting(1), depth == 1 ? 3 : 5);
  }

  void add_rows(const Results& results, Table& table) const {
    const auto cpu_us = [](const TurnResult& turn) {
      return turn.server.cpu_seconds * 1e6 / static_cast<double>(turn.operations);
    };
    const auto generator_load = [](const TurnResult& turn) {
      return turn.server.generator_cpu_seconds / turn.seconds;
    };
    for (const Series& series : results.series) {
      Facts row{{"value_bytes", std::uint64_t{value_bytes}},
                {"depth", std::uint64_t{depth}},
                {"write_percent", std::uint64_t{write_percent}}};
      append_comparison(row, series, results.find("perdure"));
      row.insert(row.end(), {{"folds", folds_of(series)},
                             {"cpu_us", cpu_us_per_request(series)},
                             {"generator_cores", quantile(by_round(series, generator_load), 0.5)},
                             {"round_cpu_us", by_round(series, cpu_us)}});
      table.rows.push_back(std::move(row));
    }
  }

  void add_targets(const Results& results, Report& report) const {
    const std::optional<double> ratio = ratio_to_fastest(results, "perdure", {"memcached"});
    if (!has_targets() || !ratio) return;
    report.require_at_least(fmt::format("Server throughput, {}, against memcached", name()), *ratio, 1);
    if (depth == 1) return;
    report.require_at_most(
        fmt::format("Server CPU time a request, {}, against memcached", name()),
        cpu_us_per_request(*results.find("perdure")) / cpu_us_per_request(*results.find("memcached")), 1);
  }
};

}  // namespace

void run_server_throughput(const Settings& settings, Report& report) {
  Table table{"server_throughput",
              "ratio is perdure's rate over the row's; cpu_us is the server's, a request"};
  for (const unsigned value_bytes : settings.value_bytes_or({usual_value_bytes, 1024})) {
    ServerLineup lineup(fmt::format("server_throughput_{}", value_bytes),
                        settings.chosen_systems({"perdure", "memcached"}, {"perdure-none"}),
                        server_setup(settings, ValueSizes(value_bytes)), report);
    for (const unsigned depth : settings.depths_or({1, pipelined_traffic.depth})) {
      for (const unsigned write_percent : settings.chosen_write_percents()) {
        const ThroughputCell cell{value_bytes, depth, write_percent};
        show_progress(fmt::format("server_throughput_{}: {}", value_bytes, cell.name()));
        const Results results = lineup.run(cell.schedule(settings));
        cell.add_rows(results, table);
        cell.add_targets(results, report);
      }
    }
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
