#pragma once

// What the transaction suites have in common. A run fills its store, so each needs a new one.

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "harness/contest.hpp"
#include "harness/report.hpp"
#include "suites/settings.hpp"

namespace perdure::bench {

struct Entrant {
  /// Of its series, and of its processes.
  std::string name;
  /// Makes a store at `path`, and times one run on it.
  std::function<TurnResult(const std::filesystem::path& path, std::uint64_t seed)> run;
};

/// Gives each entrant a new process and a new directory in every round. As in a `Contest`, a round has one
/// seed, and odd rounds run backwards.
Results run_afresh(const std::vector<Entrant>& entrants, unsigned rounds,
                   const std::filesystem::path& directory);

/// The directory for emulated persistent memory. Warns if it is on a disk.
const std::filesystem::path& emulation_directory(const Settings& settings);

/// The median over the rounds.
double median_of(const Series& series, const std::function<double(const TurnResult&)>& figure);

/// A count over all rounds, for each commit.
double per_commit(const Series& series, std::uint64_t CommitFigures::* count);

/// The columns for what a commit asks of persistent memory.
Facts line_columns(const Series& series);

}  // namespace perdure::bench
