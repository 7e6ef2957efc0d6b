// Peak memory and disk use, against the size of the heap.

#include <algorithm>

#include "harness/child.hpp"
#include "harness/clock.hpp"
#include "harness/files.hpp"
#include "harness/usage.hpp"
#include "suites/suites.hpp"
#include "systems/perdure_map.hpp"

namespace perdure::bench {
namespace {

struct Footprint {
  std::uint64_t memory_bytes = 0;
  std::uint64_t disk_bytes = 0;
  HeapFigures heap;
};

Footprint measure(const Settings& settings, const std::filesystem::path& path) {
  const std::uint64_t baseline_bytes = anonymous_memory_bytes();
  PerdureMap map(path, settings.heap_options);
  map.load(settings.keys);
  const std::uint64_t last_fold = map.heap().stats().folds + 3;
  const Stopwatch watch;
  Footprint peak;
  const TurnResult result = map.run_until({.threads = settings.threads_or({1}).back()}, [&] {
    peak.memory_bytes = std::max(peak.memory_bytes, anonymous_memory_bytes());
    peak.disk_bytes = std::max(peak.disk_bytes, disk_use_bytes(path));
    return map.heap().stats().folds >= last_fold || watch.seconds() > settings.seconds(60);
  });
  return {peak.memory_bytes - baseline_bytes, peak.disk_bytes, result.heap};
}

}  // namespace

void run_footprint(const Settings& settings, Report& report) {
  show_progress("footprint");
  const ScratchDirectory directory(settings.directory);
  const Footprint peak = in_child("perdure", [&] { return measure(settings, directory.path() / "heap"); });
  const double heap_mib = to_mib(peak.heap.size_bytes);
  const double memory_mib = to_mib(peak.memory_bytes);
  const double disk_mib = to_mib(peak.disk_bytes);
  Table table{"footprint", "peaks under uniform YCSB A, page cache aside"};
  table.rows.push_back({{"heap_mib", heap_mib},
                        {"memory_mib", memory_mib},
                        {"memory_per_heap", memory_mib / heap_mib},
                        {"disk_mib", disk_mib},
                        {"disk_per_heap", disk_mib / heap_mib},
                        {"folds", peak.heap.folds}});
  report.add_table(std::move(table));
  report.require_at_most("Memory, within 1.15 x heap + 128 (MiB)", memory_mib, 1.15 * heap_mib + 128);
  report.require_at_most("Disk, within 2.5 x heap + 128 (MiB)", disk_mib, 2.5 * heap_mib + 128);
}

}  // namespace perdure::bench
