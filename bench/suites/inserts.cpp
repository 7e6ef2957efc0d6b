// Inserts of one transaction each into four structures, against libpmemobj.

#include "transactions/inserts.hpp"

#include <fmt/core.h>
#include <perdure/options.hpp>

#include <algorithm>

#include "suites/fresh_runs.hpp"
#include "suites/lineup.hpp"
#include "suites/suites.hpp"
#include "systems/catalog.hpp"

namespace perdure::bench {
namespace {

const char* const insert_peer = "libpmemobj";
const char* const plain_memory = "plain";

/// Where the stores of a suite live, and how much goes into them.
struct InsertPlan {
  std::filesystem::path directory;
  bool is_emulated = false;
  std::vector<std::string> systems;
  std::uint64_t keys = 0;
  std::optional<double> max_seconds;
};

Results compare_inserts(const Settings& settings, const InsertPlan& plan, const std::string& structure) {
  const bool has_huge_pages = Options::parse(settings.heap_options).huge_pages;
  std::vector<Entrant> entrants;
  entrants.reserve(plan.systems.size());
  for (const std::string& system : plan.systems) {
    entrants.push_back({system, [&](const std::filesystem::path& path, std::uint64_t seed) {
                          const InsertRun run{path, structure, plan.keys, plan.max_seconds, seed};
                          if (system == insert_peer)
                            return insert_into_pmemobj(run, plan.is_emulated, has_huge_pages);
                          if (system == plain_memory) return insert_into_plain_memory(run, has_huge_pages);
                          const std::string own = fmt::format("engine={},medium={}", system,
                                                              plan.is_emulated ? "dax-emulated" : "file");
                          return insert_into_heap(run, join_options(settings.heap_options, own));
                        }});
  }
  return run_afresh(entrants, settings.rounds.value_or(3), plan.directory);
}

void add_insert_rows(const InsertPlan& plan, const std::string& structure, const Results& results,
                     Table& table) {
  for (const Series& series : results.series) {
    Facts& row = table.rows.emplace_back(Facts{{"structure", structure}});
    append_ratio(row, series, &series, results.find(insert_peer));
    Facts own = plan.is_emulated ? line_columns(series) : Facts();
    own.insert(
        own.end(),
        {{"throttled_s", median_of(series, [](auto& turn) { return turn.heap.throttled_seconds; })},
         {"log_left_mib", median_of(series, [](auto& turn) { return to_mib(turn.commits.log_left_bytes); })},
         {"close_s", median_of(series, [](auto& turn) { return turn.drain_seconds; })}});
    const bool is_heap = series.system != insert_peer && series.system != plain_memory;
    for (auto& [name, value] : own) row.emplace_back(name, is_heap ? value : Value());
  }
}

void require_lead(Report& report, const Results& results, const std::string& engine, const std::string& work,
                  double limit) {
  if (const auto ratio = ratio_to_fastest(results, engine, {insert_peer})) {
    report.require_at_least(fmt::format("{}, {} against {}", work, engine, insert_peer), *ratio, limit);
  }
}

}  // namespace

void run_inserts(const Settings& settings, Report& report) {
  const InsertPlan plan{emulation_directory(settings), true,
                        settings.chosen_systems({insert_peer, "undo", "redo", plain_memory}, {"checkpoint"}),
                        settings.small_keys(), std::nullopt};
  Table table{
      "inserts",
      "emulated persistent memory; ratio is the row's rate over libpmemobj's; fences and lines are for "
      "one commit"};
  for (const std::string& structure : chosen_among(structure_names, settings.structures)) {
    show_progress("inserts: " + structure);
    const Results results = compare_inserts(settings, plan, structure);
    add_insert_rows(plan, structure, results, table);
    const std::string work = "Inserts into a " + structure;
    require_lead(report, results, "undo", work, 1.5);
    require_lead(report, results, "redo", work, 2.5);
    if (const Series* redo = results.find("redo")) {
      // The allowance is for the rare commit that starts a segment of the log.
      report.require_at_most(work + ", fences for a redo commit", per_commit(*redo, &CommitFigures::fences),
                             1.01);
    }
  }
  report.add_table(std::move(table));
}

void run_disk_inserts(const Settings& settings, Report& report) {
  const InsertPlan plan{settings.directory, false,
                        settings.chosen_systems({insert_peer, "redo"}, {"checkpoint"}),
                        std::min<std::uint64_t>(settings.keys, 50'000), settings.seconds(1)};
  Table table{"disk-inserts", "files on the disk; ratio is the row's rate over libpmemobj's"};
  for (const std::string& structure : chosen_among(structure_names, settings.structures)) {
    show_progress("disk-inserts: " + structure);
    const Results results = compare_inserts(settings, plan, structure);
    add_insert_rows(plan, structure, results, table);
    require_lead(report, results, "redo", "Inserts into a " + structure + " on the disk", 8);
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
