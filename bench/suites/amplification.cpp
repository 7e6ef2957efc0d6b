// Bytes written to the disk for each byte that the program changes.

#include <fmt/core.h>

#include "harness/child.hpp"
#include "harness/files.hpp"
#include "suites/suites.hpp"
#include "systems/catalog.hpp"
#include "systems/perdure_map.hpp"

namespace perdure::bench {
namespace {

struct Amplification {
  std::uint64_t updates = 0;
  double log = 0;
  double image = 0;
  bool fold_was_forced = false;
};

/// Runs from an empty log to the end of the first fold.
Amplification measure(PerdureMap& map, const Turn& turn) {
  map.heap().compact();
  const Stats before = map.heap().stats();
  const TurnResult result = map.run(turn);
  const bool fold_was_forced = result.heap.folds == 0;
  if (fold_was_forced) map.heap().compact();
  const Stats after = map.heap().stats();

  const auto changed = static_cast<double>(std::max<std::uint64_t>(result.writes, 1) * sizeof(std::uint64_t));
  const auto logged = static_cast<double>(after.log_written_bytes - before.log_written_bytes);
  // What is still in the log has cost the image nothing yet.
  const double folded_share = 1 - static_cast<double>(after.log_bytes) / logged;
  const auto imaged = static_cast<double>(after.image_written_bytes - before.image_written_bytes);
  return {result.writes, logged / changed, imaged / (changed * folded_share), fold_was_forced};
}

}  // namespace

void run_amplification(const Settings& settings, Report& report) {
  const ScratchDirectory directory(settings.directory);
  const std::filesystem::path path = directory.path() / "heap";
  show_progress("amplification: loading");
  in_child("perdure", [&] { PerdureMap(path, settings.heap_options).load(settings.keys); });

  Table table{"amplification", "bytes written for each byte changed, over one fold cycle of YCSB A"};
  std::uint64_t seed = 0;
  for (const std::string granularity : {"line", "word"}) {
    for (const Distribution distribution : settings.chosen_distributions()) {
      show_progress(fmt::format("amplification: {}, {}", granularity, name_of(distribution)));
      const Turn turn{
          .distribution = distribution, .fold_wait_seconds = settings.seconds(20), .seed = ++seed};
      const Amplification found = in_child("perdure", [&] {
        PerdureMap map(path, join_options(settings.heap_options, "recovery=eager,granularity=" + granularity),
                       settings.keys);
        return measure(map, turn);
      });
      table.rows.push_back({{"granularity", granularity},
                            {"distribution", name_of(distribution)},
                            {"updates", found.updates},
                            {"log", found.log},
                            {"image", found.image},
                            {"total", found.log + found.image},
                            {"fold", found.fold_was_forced ? "forced early" : "when due"}});
    }
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
