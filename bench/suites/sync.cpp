// A put that is durable on return, against the peers' synced commits.

#include <fmt/core.h>

#include <map>

#include "harness/statistics.hpp"
#include "suites/lineup.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {

void run_sync(const Settings& settings, Report& report) {
  Lineup lineup("sync", settings.chosen_systems({"perdure", "rocksdb", "lmdb", "lmdb-writemap"}),
                settings.small_keys(), Commits::each_write, settings, report);
  Table table{"sync", "put + sync; ratio is perdure's rate over the row's"};
  std::map<unsigned, double> rate_by_callers;
  for (const unsigned callers : settings.threads_or({1, 16})) {
    show_progress(fmt::format("sync, callers: {}", callers));
    const Results results = lineup.run([&](const std::string&, unsigned round, const Results&) {
      const Turn turn{.workload = updates_only,
                      .threads = callers,
                      .seconds = settings.seconds(0.25),
                      .sync_each_write = true};
      return round < settings.rounds.value_or(7) ? std::optional(turn) : std::nullopt;
    });
    const Series* perdure = results.find("perdure");
    for (const Series& series : results.series) {
      append_comparison(table.rows.emplace_back(Facts{{"callers", std::uint64_t{callers}}}), series, perdure);
    }
    if (perdure != nullptr) rate_by_callers[callers] = spread_of(perdure->rates()).median;
    if (const auto ratio = ratio_to_fastest(results, "perdure", {"rocksdb", "lmdb", "lmdb-writemap"})) {
      report.require_at_least(fmt::format("put + sync, {} at once, against the fastest peer", callers),
                              *ratio, 1);
    }
  }
  if (rate_by_callers.contains(1) && rate_by_callers.contains(16)) {
    report.require_at_least("put + sync, 16 at once, against 1", rate_by_callers[16] / rate_by_callers[1], 8);
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
