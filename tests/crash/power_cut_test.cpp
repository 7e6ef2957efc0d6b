#include <iostream>

#include "containers/hash_map/resize.hpp"
#include "crash/oracle.hpp"
#include "crash/recipes.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

class PowerCut : public ::testing::TestWithParam<Trial> {};

INSTANTIATE_TEST_SUITE_P(, PowerCut, ::testing::ValuesIn(all_trials()),
                         [](const auto& each) { return each.param.recipe.name; });

std::uint64_t states_wanted(const Trial& trial) {
  return is_long_run() ? 100 * trial.states : trial.states * 3 / 5;
}

TEST_P(PowerCut, LeavesAnAcknowledgedSectionBoundary) {
  const Trial& trial = GetParam();
  const std::uint64_t wanted = states_wanted(trial);
  Oracle oracle({.second_cut_period = 50});
  for (std::uint64_t seed = 1; oracle.distinct_states() < wanted && seed <= wanted / 10; ++seed) {
    const std::uint64_t cuts = std::clamp<std::uint64_t>(wanted - oracle.distinct_states(), 30, 400);
    const auto wrong = oracle.find_wrong_state(record(trial.recipe, seed), {cuts, seed});
    ASSERT_FALSE(wrong) << "Seed " << seed << ": " << *wrong;
  }
  std::cout << oracle.distinct_states() << " distinct crash states, none wrong\n";
  EXPECT_GE(oracle.distinct_states(), wanted);
}

TEST(PowerCuts, TheHashMapsWorkloadRisesAndEbbsFarEnoughToSplitAndMerge) {
  static_assert(high_tide_keys > std::size_t{2} * hash_map::split_at_keys &&
                low_tide_keys < hash_map::merge_at_keys);
  const auto boundaries = record(recipe_named("hash_map_by_word"), 1).history.boundaries[0];
  const auto level = [](const auto& boundary) { return tide_of(boundary->contents); };
  const auto high = std::ranges::find(boundaries, high_tide_keys, level);
  EXPECT_TRUE(std::ranges::find(high, boundaries.end(), low_tide_keys, level) != boundaries.end());
}

// Each run's heap has its own UUID and path, so no two trials share a state.
TEST(PowerCuts, TrialsAddUpToThePromisedNumberOfStates) {
  std::uint64_t total = 0;
  for (const Trial& trial : all_trials()) total += states_wanted(trial);
  EXPECT_GE(total, is_long_run() ? 1'800'000U : 10'000U);
}

}  // namespace
}  // namespace perdure::testing
