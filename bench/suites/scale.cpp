// Whether time and memory grow faster than the number of keys.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/child.hpp"
#include "harness/clock.hpp"
#include "harness/files.hpp"
#include "harness/usage.hpp"
#include "suites/suites.hpp"
#include "systems/perdure_map.hpp"

namespace perdure::bench {
namespace {

struct Costs {
  double load_seconds = 0;
  double load_ns_per_key = 0;
  double memory_bytes_per_key = 0;
  TurnResult ycsb;
};

Costs measure(const Settings& settings, const std::filesystem::path& path, std::uint64_t keys) {
  const std::uint64_t baseline_bytes = anonymous_memory_bytes();
  const Stopwatch loading;
  PerdureMap map(path, settings.heap_options);
  map.grow_to(keys);
  map.heap().sync();
  const double load_seconds = loading.seconds();

  map.heap().compact();
  const std::uint64_t folds_before = map.heap().stats().folds;
  std::uint64_t peak_bytes = baseline_bytes;
  const Stopwatch running;
  const TurnResult ycsb = map.run_until({}, [&] {
    peak_bytes = std::max(peak_bytes, anonymous_memory_bytes());
    return map.heap().stats().folds > folds_before || running.seconds() > settings.seconds(60);
  });
  const auto count = static_cast<double>(keys);
  return {load_seconds, load_seconds * 1e9 / count, static_cast<double>(peak_bytes - baseline_bytes) / count,
          ycsb};
}

}  // namespace

void run_scale(const Settings& settings, Report& report) {
  Table table{"scale", "a durable load in random order, then uniform YCSB A to the end of a fold"};
  const auto add_row = [&](std::uint64_t keys) {
    show_progress(fmt::format("scale: {} keys", keys));
    const ScratchDirectory directory(settings.directory);
    const Costs costs =
        in_child("perdure", [&] { return measure(settings, directory.path() / "heap", keys); });
    table.rows.push_back({{"keys", keys},
                          {"load_s", costs.load_seconds},
                          {"load_ns_per_key", costs.load_ns_per_key},
                          {"ops_per_s", costs.ycsb.rate()},
                          {"folds", costs.ycsb.heap.folds},
                          {"heap_mib", to_mib(costs.ycsb.heap.size_bytes)},
                          {"memory_bytes_per_key", costs.memory_bytes_per_key}});
    return costs;
  };
  const Costs small = add_row(settings.keys);
  const Costs large = add_row(settings.scale_keys);
  report.add_table(std::move(table));

  // Ordering n keys is a job of n log n.
  const double job_growth =
      std::log(static_cast<double>(settings.scale_keys)) / std::log(static_cast<double>(settings.keys));
  report.require_at_most("Load time a key, large map against small",
                         large.load_ns_per_key / small.load_ns_per_key, job_growth);
  report.require_at_most("Memory a key, large map against small",
                         large.memory_bytes_per_key / small.memory_bytes_per_key, 1);
}

}  // namespace perdure::bench
