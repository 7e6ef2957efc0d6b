#include "track/range_set.hpp"

#include <gtest/gtest.h>

#include <random>

namespace perdure::track {
namespace {

TEST(RangeSet, TellsExactlyTheNewBytesWhetherItHoldsFewRangesOrMany) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  RangeSet set;
  for (const std::uint64_t span : {200U, 6000U, 200U}) {
    std::vector<bool> model(span + 16);
    for (int round = 0; round < 1500; ++round) {
      const std::uint64_t start = random() % span;
      const std::uint64_t end = start + 1 + random() % 12;
      set.add(start, end, [&](std::uint64_t from, std::uint64_t to) {
        ASSERT_TRUE(start <= from && from < to && to <= end);
        for (std::uint64_t at = from; at < to; ++at) {
          ASSERT_FALSE(model[at]);
          model[at] = true;
        }
      });
      for (std::uint64_t at = start; at < end; ++at) ASSERT_TRUE(model[at]);
    }
    std::vector<bool> listed(model.size());
    set.for_each([&](std::uint64_t from, std::uint64_t to) {
      EXPECT_TRUE(from == 0 || !model[from - 1]);
      for (std::uint64_t at = from; at < to; ++at) listed[at] = true;
    });
    EXPECT_EQ(listed, model);
    set.clear();
    EXPECT_TRUE(set.empty());
  }
}

}  // namespace
}  // namespace perdure::track
