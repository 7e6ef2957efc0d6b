// How long a checkpoint keeps writers waiting.

#include <fmt/core.h>

#include "harness/child.hpp"
#include "harness/clock.hpp"
#include "harness/files.hpp"
#include "suites/suites.hpp"
#include "systems/catalog.hpp"
#include "systems/perdure_map.hpp"

namespace perdure::bench {
namespace {

struct Pauses {
  std::uint64_t checkpoints = 0;
  double max_ms = 0;
  HeapFigures heap;
};

/// Opens the heap afresh, because its statistics would otherwise include the load's checkpoints.
Pauses measure(const Settings& settings, const std::filesystem::path& path, const Turn& turn) {
  PerdureMap map(path, join_options(settings.heap_options, "recovery=eager"), settings.keys);
  const TurnResult result = map.run(turn);
  const Stats stats = map.heap().stats();
  return {stats.checkpoints, to_ms(stats.pause_max), result.heap};
}

}  // namespace

void run_pause(const Settings& settings, Report& report) {
  const ScratchDirectory directory(settings.directory);
  const std::filesystem::path path = directory.path() / "heap";
  show_progress("pause: loading");
  in_child("perdure", [&] { PerdureMap(path, settings.heap_options).load(settings.keys); });

  Table table{"pause", "checkpoint pauses under YCSB A, marked memory"};
  std::uint64_t seed = 0;
  for (const unsigned threads : settings.threads_or({1, 2})) {
    for (const Distribution distribution : settings.chosen_distributions()) {
      show_progress(fmt::format("pause: {}, threads: {}", name_of(distribution), threads));
      const Turn turn{.distribution = distribution,
                      .threads = threads,
                      .seconds = settings.seconds(threads == 1 ? 13 : 4),
                      .seed = ++seed};
      const Pauses pauses = in_child("perdure", [&] { return measure(settings, path, turn); });
      table.rows.push_back({{"distribution", name_of(distribution)},
                            {"threads", std::uint64_t{threads}},
                            {"checkpoints", pauses.checkpoints},
                            {"folds", pauses.heap.folds},
                            {"median_ms", pauses.heap.pause_median_ms},
                            {"p99_ms", pauses.heap.pause_p99_ms},
                            {"max_ms", pauses.max_ms}});
      if (threads != 1) continue;
      report.require_at_most(fmt::format("Checkpoint pause, p99, {} (ms)", name_of(distribution)),
                             pauses.heap.pause_p99_ms, 2);
    }
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
