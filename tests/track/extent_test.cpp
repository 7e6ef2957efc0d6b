#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <new>
#include <random>
#include <vector>

#include "track/dirty_list.hpp"

namespace perdure::track {
namespace {

constexpr std::uint64_t span_bytes = 4 * Extent::window_bytes;
using Coverage = std::vector<char>;

Coverage coverage_of(const Extents& extents) {
  Coverage covered(span_bytes);
  for (const Extent extent : extents) std::memset(&covered.at(extent.offset()), 1, extent.size_bytes());
  return covered;
}

/// Declares random ranges, and returns the list beside the bytes that it should cover.
std::pair<Extents, Coverage> declare_at_random(std::uint64_t seed, std::uint64_t unit_bytes) {
  std::mt19937_64 random(seed);
  DirtyList list(unit_bytes);
  Coverage expected(span_bytes);
  // Counts on both sides of where the sort changes its method.
  for (std::uint64_t left = random() % 1000; left != 0; --left) {
    const std::uint64_t size = 1 + random() % (random() % 300 == 0 ? 40'000 : 24);
    const std::uint64_t offset = random() % (span_bytes - size);
    list.add(offset, size);
    const std::uint64_t start = align_down(offset, unit_bytes);
    std::memset(&expected[start], 1, align_up(offset + size, unit_bytes) - start);
  }
  list.take();
  Extents scratch;
  sort_and_merge(list.taken(), scratch);
  return {list.taken(), expected};
}

RC_GTEST_PROP(DirtyList, CoversExactlyWhatWasDeclaredInOrder, (std::uint64_t seed)) {
  const auto [extents, expected] = declare_at_random(seed, *rc::gen::element(1, 8, 64));
  RC_ASSERT(coverage_of(extents) == expected);
  std::uint64_t end = 0;
  for (const Extent extent : extents) {
    RC_ASSERT(extent.offset() >= end);
    end = extent.end();
    RC_ASSERT(extent.offset() / Extent::window_bytes == (end - 1) / Extent::window_bytes);
  }
}

RC_GTEST_PROP(Extents, SubtractLeavesWhatOnlyTheFirstCovers, (std::uint64_t seed)) {
  auto [whole, expected] = declare_at_random(seed, 1);
  const auto [removed, gone] = declare_at_random(seed + 1, 1);
  for (std::size_t at = 0; at < span_bytes; ++at) expected[at] = gone[at] != 0 ? '\0' : expected[at];
  RC_ASSERT(coverage_of(subtract(whole, removed)) == expected);
}

TEST(DirtyList, ARangeIsListedAgainAfterATake) {
  DirtyList list(line_bytes);
  for (int epoch = 0; epoch < 4; ++epoch) {
    list.add(100, 8);
    list.add(100, 8);
    list.take();
    ASSERT_FALSE(list.taken().empty());
    EXPECT_EQ(list.taken().front(), Extent(64, 64));
    recycle(list.taken());
  }
}

TEST(DirtyList, ALongEpochGrowsWithTheMemoryWrittenAndNotWithTheWrites) {
  DirtyList list(line_bytes);
  for (std::uint64_t write = 0; write < 3'000'000; ++write) list.add(write % 1000 * 2 * line_bytes, 8);
  list.take();
  EXPECT_LT(list.taken().capacity(), 1'500'000);
  Extents scratch;
  sort_and_merge(list.taken(), scratch);
  EXPECT_EQ(list.taken().size(), 1000);
}

}  // namespace
}  // namespace perdure::track
