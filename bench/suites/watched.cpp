// An unannotated standard container under each tracker.

#include <fmt/core.h>
#include <perdure/heap.hpp>

#include "suites/lineup.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

bool userfaultfd_works(const Settings& settings) {
  const ScratchDirectory directory(settings.directory);
  return in_child("perdure",
                  [&] { return Heap::open(directory.path() / "heap").stats().tracker == "userfaultfd"; });
}

void add_row(const Series& series, const Results& results, Facts row, Table& table) {
  append_comparison(row, series, results.find("watched-none"));
  const HeapFigures& heap = series.turns.back().heap;
  row.insert(row.end(), {{"folds", series.folds()},
                         {"pause_median_ms", heap.pause_median_ms},
                         {"pause_p99_ms", heap.pause_p99_ms},
                         {"heap_mib", to_mib(heap.size_bytes)},
                         {"memory_mib", to_mib(heap.peak_memory_bytes)}});
  table.rows.push_back(std::move(row));
}

}  // namespace

void run_watched(const Settings& settings, Report& report) {
  auto systems = settings.chosen_systems({"watched-uffd", "watched-none", "watched-compare"});
  if (!userfaultfd_works(settings) && std::erase(systems, "watched-uffd") > 0) {
    report.add_facts("watched_skipped",
                     {{"watched-uffd", "this machine does not allow tracker=userfaultfd"}});
  }
  Table table{"watched",
              "std::unordered_map under uniform YCSB A; ratio is watched-none's rate over the row's"};
  Lineup lineup("watched", systems, settings.small_keys(), Commits::each_epoch, settings, report);
  show_progress("watched");
  const Results results = lineup.run([&](const std::string&, unsigned round, const Results&) {
    return round < settings.rounds.value_or(5) ? std::optional(Turn{.seconds = settings.seconds(1)})
                                               : std::nullopt;
  });
  for (const Series& series : results.series) {
    add_row(series, results, {{"keys", settings.small_keys()}}, table);
    if (series.system == "watched-none") continue;
    const HeapFigures& heap = series.turns.back().heap;
    report.require_at_most(fmt::format("Memory of {}, within 2 x heap + 128 (MiB)", series.system),
                           to_mib(heap.peak_memory_bytes), 2 * to_mib(heap.size_bytes) + 128);
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
