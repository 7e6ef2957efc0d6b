// What an open heap writes while nothing changes.

#include <algorithm>

#include "harness/child.hpp"
#include "harness/clock.hpp"
#include "harness/files.hpp"
#include "harness/usage.hpp"
#include "suites/suites.hpp"
#include "systems/perdure_map.hpp"

namespace perdure::bench {
namespace {

struct Written {
  WrittenBytes by_process;
  std::uint64_t by_heap = 0;
};

Written written_so_far(const Heap& heap) {
  const Stats stats = heap.stats();
  return {written_bytes(), stats.log_written_bytes + stats.image_written_bytes};
}

Written measure(const Settings& settings, const std::filesystem::path& path, double seconds) {
  PerdureMap map(path, settings.heap_options);
  map.load(settings.small_keys());
  // The heap idles with both kinds of memory, and with a log that is not empty.
  auto& watched = map.heap().root<std::uint64_t>("watched");
  {
    const Section section = map.heap().write();
    ++watched;
  }
  map.heap().sync();
  wait_until_quiet();

  const Written before = written_so_far(map.heap());
  sleep_seconds(seconds);
  const Written after = written_so_far(map.heap());
  return {{after.by_process.by_calls - before.by_process.by_calls,
           after.by_process.to_storage - before.by_process.to_storage},
          after.by_heap - before.by_heap};
}

}  // namespace

void run_idle(const Settings& settings, Report& report) {
  show_progress("idle");
  const ScratchDirectory directory(settings.directory);
  const double seconds = settings.seconds(3);
  const Written written =
      in_child("perdure", [&] { return measure(settings, directory.path() / "heap", seconds); });
  Table table{"idle", "bytes written by an open heap that nobody changes"};
  table.rows.push_back({{"seconds", seconds},
                        {"write_calls_bytes", written.by_process.by_calls},
                        {"storage_bytes", written.by_process.to_storage},
                        {"stats_bytes", written.by_heap}});
  report.add_table(std::move(table));
  const std::uint64_t most =
      std::max({written.by_process.by_calls, written.by_process.to_storage, written.by_heap});
  report.require_at_most("Written by an idle heap (bytes)", static_cast<double>(most), 0);
}

}  // namespace perdure::bench
