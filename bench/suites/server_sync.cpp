// Replies that wait for the disk, against Redis with `appendfsync always`.

#include <fmt/core.h>

#include "suites/lineup.hpp"
#include "suites/server_lineup.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {

void run_server_sync(const Settings& settings, Report& report) {
  ServerSetup setup =
      server_setup(settings, ValueSizes(settings.value_bytes_or({usual_value_bytes}).front()));
  setup.syncs = true;
  ServerLineup lineup("server_sync", settings.chosen_systems({"perdure", "redis"}), setup, report);
  Table table{"server_sync", fmt::format("{} connections; ratio is perdure's rate over the row's",
                                         unpipelined_traffic.connections)};
  for (const unsigned write_percent : settings.chosen_write_percents()) {
    show_progress(fmt::format("server_sync: {}% writes", write_percent));
    const Turn turn = server_turn(write_percent, unpipelined_traffic, settings.seconds(0.4));
    const Results results = lineup.run(rounds_until_fold(settings, turn, 9, write_percent < 50 ? 9 : 20));
    for (const Series& series : results.series) {
      Facts row{{"write_percent", std::uint64_t{write_percent}}};
      append_comparison(row, series, results.find("perdure"));
      row.emplace_back("folds", folds_of(series));
      table.rows.push_back(std::move(row));
    }
    if (const auto ratio = ratio_to_fastest(results, "perdure", {"redis"})) {
      report.require_at_least(fmt::format("Server sync, {}% writes, against Redis", write_percent), *ratio,
                              1.2);
    }
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
