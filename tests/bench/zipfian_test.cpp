#include "harness/zipfian.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "harness/random.hpp"

namespace perdure::bench {
namespace {

constexpr double skew = 0.99;

double summed_zeta(std::uint64_t count) {
  double sum = 0;
  for (std::uint64_t rank = 1; rank <= count; ++rank) sum += std::pow(static_cast<double>(rank), -skew);
  return sum;
}

TEST(Zipfian, ZetaEqualsTheSumOfItsTerms) {
  for (const std::uint64_t count : {1, 2, 10'000, 10'001, 500'000}) {
    EXPECT_NEAR(zeta(count, skew), summed_zeta(count), 1e-7) << count;
  }
}

TEST(Zipfian, DrawsFollowZipfsLaw) {
  constexpr std::uint64_t count = 100'000;
  constexpr int draws = 400'000;
  const Zipfian zipfian(count, skew);
  Random random(1);
  std::vector<double> shares(count);
  for (int draw = 0; draw < draws; ++draw) shares.at(zipfian.rank(random.fraction())) += 1.0 / draws;

  const double total = summed_zeta(count);
  EXPECT_NEAR(shares[0], 1 / total, 0.002);
  EXPECT_NEAR(shares[1], std::pow(2, -skew) / total, 0.002);
  double cumulative = 0;
  std::uint64_t rank = 0;
  for (const std::uint64_t top : {10, 100, 1000, 10'000, 50'000}) {
    while (rank < top) cumulative += shares[rank++];
    EXPECT_NEAR(cumulative, summed_zeta(top) / total, 0.02) << top;
  }
}

TEST(Zipfian, ExtremeFractionsGiveTheFirstAndLastRank) {
  for (const std::uint64_t count : {3, 1000, 100'000'000}) {
    EXPECT_EQ(Zipfian(count, skew).rank(0), 0U);
    EXPECT_EQ(Zipfian(count, skew).rank(std::nextafter(1.0, 0.0)), count - 1);
  }
}

TEST(Zipfian, ParametersOutsideTheMethodAreRefused) {
  EXPECT_THROW(Zipfian(2, skew), std::invalid_argument);
  EXPECT_THROW(Zipfian(100, 1), std::invalid_argument);
}

}  // namespace
}  // namespace perdure::bench
