#include "track/watched_memory.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perdure/error.hpp>

#include <optional>
#include <random>

namespace perdure::track {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr std::uint64_t zone_bytes = 256 * kib;
constexpr std::uint64_t zone_count = 8;

class WatchedMemoryTest : public ::testing::TestWithParam<Options::Tracker> {
 protected:
  void SetUp() override {
    try {
      watch_by(line_bytes);
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  void watch_by(std::uint64_t unit_bytes) {
    watched.emplace(memory.data(), zone_bytes, unit_bytes, choose_tracker(GetParam()).tracker);
    watched->cover(zone_count * zone_bytes);
    for (std::uint64_t zone = 0; zone < zone_count; ++zone) watched->watch(zone);
  }

  Extents changes() {
    Extents found;
    watched->collect();
    watched->compare(found);
    return found;
  }

  void store(std::uint64_t offset, std::uint64_t value) const {
    memory.data()[offset] = static_cast<std::byte>(value);
  }

  Mapping memory{zone_count * zone_bytes};
  std::optional<WatchedMemory> watched;
};

TEST_P(WatchedMemoryTest, ReportsEachChangedLineOnce) {
  store(70, 1);
  store(3 * zone_bytes + 5, 1);
  EXPECT_THAT(changes(), ElementsAre(Extent(64, 64), Extent(3 * zone_bytes, 64)));
  EXPECT_THAT(changes(), IsEmpty());
  store(70, 1);
  EXPECT_THAT(changes(), IsEmpty());
  store(70, 0);
  EXPECT_THAT(changes(), ElementsAre(Extent(64, 64)));
}

TEST_P(WatchedMemoryTest, ReportsWordsWhenAskedTo) {
  watch_by(word_bytes);
  store(70, 1);
  store(90, 1);
  EXPECT_THAT(changes(), ElementsAre(Extent(64, 8), Extent(88, 8)));
}

TEST_P(WatchedMemoryTest, AZoneThatIsWatchedAgainCountsAsChangedFromZeros) {
  store(zone_bytes, 1);
  watched->take_as_unchanged();
  EXPECT_THAT(changes(), IsEmpty());
  watched->unwatch(1);
  store(zone_bytes + 2 * block_bytes, 1);
  EXPECT_THAT(changes(), IsEmpty());
  watched->watch(1);
  EXPECT_THAT(changes(), ElementsAre(Extent(zone_bytes, 64), Extent(zone_bytes + 2 * block_bytes, 64)));
}

TEST_P(WatchedMemoryTest, ReplayingTheChangesGivesTheMemory) {
  std::mt19937_64 random(1);
  std::vector<std::byte> replica(memory.bytes().size());
  for (int round = 0; round < 30; ++round) {
    for (std::uint64_t left = random() % 600; left != 0; --left)
      store(random() % replica.size(), random() % 3);
    for (const Extent change : changes()) {
      std::memcpy(&replica[change.offset()], watched->shadow_of(change.offset()), change.size_bytes());
    }
    ASSERT_EQ(std::memcmp(replica.data(), memory.data(), replica.size()), 0);
  }
}

TEST_P(WatchedMemoryTest, MissesNoneOfThousandsOfScatteredPages) {
  constexpr std::uint64_t page_count = 5000;
  const std::uint64_t stride = 2 * page_bytes();
  const Mapping large(page_count * stride);
  prefer_huge_pages(large.bytes(), false);
  const std::unique_ptr<PageTracker> tracker = choose_tracker(GetParam()).tracker;
  tracker->cover(large.bytes());
  for (std::uint64_t page = 0; page < page_count; ++page) large.data()[page * stride] = std::byte{1};
  std::vector<Bytes> pages;
  tracker->collect_sparse(large.bytes(), pages);
  ASSERT_EQ(pages.size(), page_count);
  for (std::uint64_t page = 0; page < page_count; ++page)
    ASSERT_EQ(pages[page].data(), large.data() + page * stride);
}

INSTANTIATE_TEST_SUITE_P(Trackers, WatchedMemoryTest,
                         ::testing::Values(Options::Tracker::userfaultfd, Options::Tracker::compare),
                         [](const auto& test) { return test.index == 0 ? "userfaultfd" : "compare"; });

}  // namespace
}  // namespace perdure::track
