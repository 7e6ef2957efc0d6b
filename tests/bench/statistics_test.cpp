#include "harness/statistics.hpp"

#include <gtest/gtest.h>

#include "harness/contest.hpp"

namespace perdure::bench {
namespace {

TEST(Statistics, MedianIsTheMiddleSampleOrBetweenTheTwo) {
  EXPECT_EQ(quantile({7}, 0.5), 7);
  EXPECT_EQ(quantile({900, 1, 5}, 0.5), 5);
  EXPECT_EQ(quantile({4, 1, 900, 2}, 0.5), 3);
}

TEST(Statistics, ExtremeQuantilesAreTheLeastAndGreatest) {
  EXPECT_EQ(quantile({3, 9, 1}, 0), 1);
  EXPECT_EQ(quantile({3, 9, 1}, 1), 9);
}

TEST(Statistics, SpreadIsTheQuartiles) {
  const Spread spread = spread_of({50, 10, 40, 20, 30});
  EXPECT_EQ(spread.low, 20);
  EXPECT_EQ(spread.median, 30);
  EXPECT_EQ(spread.high, 40);
}

TEST(Statistics, NoSamplesIsAnError) { EXPECT_THROW(spread_of({}), std::invalid_argument); }

TEST(Statistics, SlowSpellCancelsInPairedRatios) {
  const Spread ratio = paired_ratio({90, 45, 9}, {100, 50, 10});
  EXPECT_DOUBLE_EQ(ratio.low, 0.9);
  EXPECT_DOUBLE_EQ(ratio.high, 0.9);
}

TEST(Statistics, RoundsWithoutAPartnerAreLeftOut) { EXPECT_EQ(paired_ratio({10, 99, 99}, {5}).median, 2); }

TEST(Statistics, OverallRateChargesBackgroundWorkAfterATurn) {
  Series series{"any", std::vector<TurnResult>(2)};
  for (TurnResult& turn : series.turns) {
    turn.operations = 100;
    turn.seconds = 1;
  }
  series.turns[1].drain_seconds = 2;
  EXPECT_EQ(series.rates(), (std::vector<double>{100, 100}));
  EXPECT_EQ(series.overall_rate(), 50);
}

}  // namespace
}  // namespace perdure::bench
