// What deltas save in bytes, and what the stage and pre-copy save in time.

#include <fmt/core.h>
#include <perdure/store.hpp>

#include <numeric>
#include <random>

#include "arrays/field.hpp"
#include "arrays/writers.hpp"
#include "harness/clock.hpp"
#include "harness/files.hpp"
#include "harness/statistics.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

struct Simulation {
  Simulation(const Settings& settings, std::size_t count, const std::string& options)
      : scratch(settings.directory), store(Store::open(scratch.path(), 0, options)) {
    for (std::size_t array = 0; array < count; ++array) {
      arrays.push_back(
          store.create(ArraySet::name_of(array), ArrayLayout::of_bytes(settings.snapshot_bytes / count)));
      advance_field(arrays.back(), 0);
    }
  }

  /// Returns how long the program was blocked.
  double snapshot() {
    const Stopwatch watch;
    store.snapshot();
    return watch.seconds();
  }

  void check_last_version() const {
    for (std::size_t array = 0; array < arrays.size(); ++array) {
      const ArrayView stored = store.view(ArraySet::name_of(array), store.status().taken);
      if (std::memcmp(stored.bytes.data(), arrays[array].data(), arrays[array].size()) != 0) {
        throw std::runtime_error("a snapshot does not hold what the arrays did");
      }
    }
  }

  ScratchDirectory scratch;
  Store store;
  std::vector<MutableBytes> arrays;
};

struct Scheme {
  std::string name;
  std::string options;
  bool is_hinted = false;
  /// 0 for none.
  double target = 0;
};

}  // namespace

void run_array_deltas(const Settings& settings, Report& report) {
  // Long enough to take in two rewrites of the whole.
  const auto versions = std::max<std::uint64_t>(static_cast<std::uint64_t>(settings.seconds(450)), 2);
  const std::uint64_t pages = settings.snapshot_bytes / block_bytes;
  Table table{"arrays-delta",
              "delta=on, when a random 1% of the pages change; percentages of the arrays' size"};
  for (const std::size_t count : array_counts(settings)) {
    for (const std::string tracker : {"auto", "compare"}) {
      show_progress(fmt::format("arrays-delta, arrays: {}, tracker: {}", count, tracker));
      Simulation simulation(settings, count, "delta=on,tracker=" + tracker);
      simulation.snapshot();
      std::mt19937_64 random(1);
      std::vector<std::uint64_t> order(pages);
      std::iota(order.begin(), order.end(), 0);
      std::vector<double> percents;
      std::vector<double> seconds;
      for (std::uint64_t version = 1; version <= versions; ++version) {
        for (std::uint64_t at = 0; at < pages / 100; ++at) {
          std::swap(order[at], order[at + random() % (pages - at)]);
          const std::uint64_t offset = order[at] * block_bytes;
          const std::uint64_t array_bytes = simulation.arrays.front().size();
          advance_field(simulation.arrays[offset / array_bytes].subspan(offset % array_bytes, block_bytes),
                        version);
        }
        const std::uint64_t before_bytes = simulation.store.status().written_bytes;
        seconds.push_back(simulation.snapshot());
        percents.push_back(100 * static_cast<double>(simulation.store.status().written_bytes - before_bytes) /
                           static_cast<double>(settings.snapshot_bytes));
      }
      simulation.check_last_version();
      const double mean =
          std::accumulate(percents.begin(), percents.end(), 0.0) / static_cast<double>(versions);
      table.rows.push_back({{"arrays", std::uint64_t{count}},
                            {"tracker", tracker},
                            {"median_percent", spread_of(percents).median},
                            {"mean_percent", mean},
                            {"median_ms", 1000 * spread_of(seconds).median}});
      if (tracker == "auto")
        report.require_at_most(fmt::format("{} arrays, percent written by deltas", count), mean, 2);
    }
  }
  report.add_table(std::move(table));
}

void run_array_blocking(const Settings& settings, Report& report) {
  constexpr std::size_t count = 40;
  constexpr std::size_t early_count = count * 9 / 10;
  // At full scale that is 64 MiB a second.
  const double plain_seconds = settings.seconds(6.25);
  const auto bandwidth =
      static_cast<std::uint64_t>(static_cast<double>(settings.snapshot_bytes) / plain_seconds);
  const auto stage = [&](std::uint64_t parts) {
    return fmt::format("stage={}", settings.snapshot_bytes / parts);
  };
  const std::vector<Scheme> schemes = {
      {"plain", ""},
      {"half staged", stage(2), false, 1.9},
      {"pre-copy", "precopy=on"},
      {"pre-copy by hints", "", true},
      {"pre-copy, half of the rest staged", "precopy=on," + stage(20), false, 12},
      {"pre-copy, half staged", "precopy=on," + stage(2), false, 12}};
  Table table{"arrays-blocked", "time in a snapshot, on a throttled medium; ratio is plain's over the row's"};
  double plain_median = 0;
  for (const Scheme& scheme : schemes) {
    show_progress("arrays-blocked, " + scheme.name);
    Simulation simulation(settings, count, fmt::format("bandwidth={},{}", bandwidth, scheme.options));
    const bool learns = scheme.options.starts_with("precopy");
    const unsigned warm_ups = learns ? 2 : 0;
    std::vector<double> seconds;
    for (unsigned round = 0; round < warm_ups + settings.rounds.value_or(3); ++round) {
      // Nine tenths are final at the start of an iteration, and the rest at its end.
      for (std::size_t array = 0; array < count; ++array) {
        if (array == early_count && scheme.name != "plain") sleep_seconds(1.15 * plain_seconds);
        advance_field(simulation.arrays[array], round + 1);
        if (scheme.is_hinted && array < early_count) simulation.store.finished_with(ArraySet::name_of(array));
      }
      const double blocked = simulation.snapshot();
      if (round >= warm_ups) seconds.push_back(blocked);
    }
    const StoreStatus status = simulation.store.status();
    simulation.check_last_version();
    const double median = spread_of(seconds).median;
    if (scheme.name == "plain") plain_median = median;
    table.rows.push_back({{"scheme", scheme.name},
                          {"median_ms", 1000 * median},
                          {"ratio", plain_median / median},
                          {"staged_mib", to_mib(status.staged_bytes)},
                          {"precopied_mib", to_mib(status.precopied_bytes)},
                          {"seconds", seconds}});
    if (scheme.target != 0)
      report.require_at_least("blocked, " + scheme.name, plain_median / median, scheme.target);
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
