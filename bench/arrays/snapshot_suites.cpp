// How long one durable snapshot takes, beside the peers and the bare medium.

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "arrays/field.hpp"
#include "arrays/writers.hpp"
#include "base/mapping.hpp"
#include "harness/clock.hpp"
#include "harness/contest.hpp"
#include "harness/files.hpp"
#include "harness/statistics.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

using Entrants = std::vector<std::pair<std::string, std::function<Writer(const ArraySet&, Directory)>>>;
using Seconds = std::map<std::string, std::vector<double>>;

/// All take turns at saving the same arrays, after enough turns to have each of their files.
Seconds race(const Entrants& entrants, const ArraySet& arrays, Directory parent, unsigned rounds) {
  const ScratchDirectory scratch(parent);
  std::vector<Writer> writers;
  for (const auto& [name, make] : entrants) {
    std::filesystem::create_directory(scratch.path() / name);
    writers.push_back(make(arrays, scratch.path() / name));
  }
  Seconds seconds;
  for (unsigned round = 0; round < rotated_copies + rounds; ++round) {
    for (std::size_t place = 0; place < writers.size(); ++place) {
      const std::size_t entrant = in_round_order(place, writers.size(), round);
      advance_field(arrays.memory, round * writers.size() + place);
      const Stopwatch watch;
      writers[entrant]->snapshot();
      if (round >= rotated_copies) seconds[entrants[entrant].first].push_back(watch.seconds());
    }
  }
  return seconds;
}

/// Perdure's time over that of the fastest of those whose names start with one of `kinds`.
double time_against_fastest(const Seconds& seconds, std::initializer_list<std::string_view> kinds) {
  double ratio = 0;
  for (const auto& [name, times] : seconds) {
    const auto is_its_kind = [&name = name](std::string_view kind) { return name.starts_with(kind); };
    if (std::ranges::any_of(kinds, is_its_kind)) {
      ratio = std::max(ratio, paired_ratio(seconds.at("perdure"), times).median);
    }
  }
  return ratio;
}

void run_races(const std::string& suite, const Entrants& entrants, Directory parent, unsigned rounds,
               const Settings& settings, Report& report,
               const std::function<void(std::size_t arrays, const Seconds&)>& judge) {
  const Mapping memory(settings.snapshot_bytes);
  prefer_huge_pages(memory.bytes());
  Table table{suite, "one snapshot; ratio is the row's time over perdure's"};
  for (const std::size_t count : array_counts(settings)) {
    show_progress(fmt::format("{}, arrays: {}", suite, count));
    const Seconds seconds = race(entrants, {memory.bytes(), count}, parent, settings.rounds.value_or(rounds));
    for (const auto& [name, times] : seconds) {
      const Spread spread = spread_of(times);
      table.rows.push_back({{"arrays", std::uint64_t{count}},
                            {"system", name},
                            {"median_ms", 1000 * spread.median},
                            {"low_ms", 1000 * spread.low},
                            {"high_ms", 1000 * spread.high},
                            {"ratio", paired_ratio(times, seconds.at("perdure")).median},
                            {"seconds", times}});
    }
    judge(count, seconds);
  }
  report.add_table(std::move(table));
}

}  // namespace

void run_arrays_in_memory(const Settings& settings, Report& report) {
  const Entrants entrants = {
      {"perdure",
       [](const ArraySet& a, Directory d) { return make_store_writer(a, d, "medium=dax-emulated"); }},
      {"memcpy", [](const ArraySet& a, Directory /*directory*/) { return make_memcpy_writer(a); }}};
  run_races("arrays-memory", entrants, settings.memory_directory, 21, settings, report,
            [&](std::size_t arrays, const Seconds& seconds) {
              report.require_at_most(fmt::format("{} arrays on dax-emulated, time against memcpy", arrays),
                                     time_against_fastest(seconds, {"memcpy"}), 1.15);
            });
}

void run_arrays_on_disk(const Settings& settings, Report& report) {
  Entrants entrants = {
      {"perdure", [](const ArraySet& a, Directory d) { return make_store_writer(a, d, ""); }},
      {"raw", [](const ArraySet& a, Directory d) { return make_raw_writer(a, d, Files::created); }},
      {"raw-reused", [](const ArraySet& a, Directory d) { return make_raw_writer(a, d, Files::reused); }},
      {"direct",
       [](const ArraySet& a, Directory d) { return make_raw_writer(a, d, Files::reused, O_DIRECT); }},
      {"hdf5", [](const ArraySet& a, Directory d) { return make_hdf5_writer(a, d, Files::created); }},
      {"hdf5-reused", [](const ArraySet& a, Directory d) { return make_hdf5_writer(a, d, Files::reused); }}};
  if (settings.adios2_library.empty()) {
    report.add_facts("adios2_skipped", {{"reason", "name its C library with --adios2-library"}});
  } else {
    entrants.emplace_back("adios2", [&](const ArraySet& a, Directory d) {
      return make_adios2_writer(a, d, settings.adios2_library);
    });
  }
  run_races("arrays-disk", entrants, settings.directory, 15, settings, report,
            [&](std::size_t arrays, const Seconds& seconds) {
              for (const std::string_view kind : {"raw", "direct"}) {
                report.require_at_most(
                    fmt::format("{} arrays on the disk, time against one {} write", arrays, kind),
                    time_against_fastest(seconds, {kind}), 1.1);
              }
              if (arrays != array_counts(settings).back()) return;
              report.require_at_least(fmt::format("{} arrays on the disk, against the fastest peer", arrays),
                                      1 / time_against_fastest(seconds, {"hdf5", "adios2"}), 2);
            });
}

}  // namespace perdure::bench
