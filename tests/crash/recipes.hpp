#pragma once

#include <vector>

#include "crash/workload.hpp"

namespace perdure::testing {

struct Trial {
  Recipe recipe;
  /// Its share of the distinct crash states. The normal run takes half as many, and the long run a
  /// hundredfold.
  std::uint64_t states = 0;
};

inline std::ostream& operator<<(std::ostream& stream, const Trial& trial) { return stream << trial.recipe; }

/// Between them, they use every part of each engine.
const std::vector<Trial>& all_trials();

Recipe recipe_named(std::string_view name);

/// Creation, growth, logging, folding, a backup and a reopening, in as few operations as possible.
Recipe short_tour();
/// The same with transactions, on the engine and medium that `options` name.
Recipe short_tour(const std::string& options);

}  // namespace perdure::testing
