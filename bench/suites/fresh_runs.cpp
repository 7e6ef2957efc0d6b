#include "suites/fresh_runs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/files.hpp"
#include "harness/machine.hpp"
#include "harness/statistics.hpp"

namespace perdure::bench {

Results run_afresh(const std::vector<Entrant>& entrants, unsigned rounds,
                   const std::filesystem::path& directory) {
  Results results;
  for (const Entrant& entrant : entrants) results.series.push_back({entrant.name, {}});
  for (unsigned round = 0; round < rounds; ++round) {
    for (std::size_t place = 0; place < entrants.size(); ++place) {
      const std::size_t index = in_round_order(place, entrants.size(), round);
      const ScratchDirectory scratch(directory);
      const auto run = [&] { return entrants[index].run(scratch.path() / "store", round + 1); };
      results.series[index].turns.push_back(in_child(entrants[index].name, run));
    }
  }
  return results;
}

const std::filesystem::path& emulation_directory(const Settings& settings) {
  const ScratchDirectory probe(settings.memory_directory);
  if (const std::string file_system = file_system_of(probe.path()); file_system != "tmpfs") {
    fmt::print(stderr,
               "warning: {} is on {}, whose write-back disturbs the runs. Put --memory-dir on tmpfs.\n",
               settings.memory_directory.string(), file_system);
  }
  return settings.memory_directory;
}

double median_of(const Series& series, const std::function<double(const TurnResult&)>& figure) {
  std::vector<double> figures(series.turns.size());
  std::transform(series.turns.begin(), series.turns.end(), figures.begin(), figure);
  return spread_of(figures).median;
}

double per_commit(const Series& series, std::uint64_t CommitFigures::* count) {
  std::uint64_t total = 0;
  std::uint64_t commits = 0;
  for (const TurnResult& turn : series.turns) {
    total += turn.commits.*count;
    commits += turn.operations;
  }
  return static_cast<double>(total) / static_cast<double>(commits);
}

Facts line_columns(const Series& series) {
  return {{"fences", per_commit(series, &CommitFigures::fences)},
          {"written_back", per_commit(series, &CommitFigures::written_back_lines)},
          {"streamed", per_commit(series, &CommitFigures::streamed_lines)}};
}

}  // namespace perdure::bench
