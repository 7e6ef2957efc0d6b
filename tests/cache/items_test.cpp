#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <perdure/hash_map.hpp>

#include <set>

#include "cache/fixture.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using namespace server;

class Items : public ::testing::Test {
 protected:
  TempDir dir_;
  std::filesystem::path path_ = dir_ / "heap";
};

TEST_F(Items, EveryFieldSurvivesARestart) {
  std::uint64_t cas = 0;
  {
    OpenCache open(path_, {.options = "verify_writes=on"});
    open.user.change("key", 4, [&](Slot& slot) {
      ASSERT_TRUE(slot.store({"ab", "cd", 0xfedcba98, {start_time + 5}}));
      slot.set_lifetime({start_time + 9, true, true});
      slot.renew_cas();
      cas = slot.item()->cas;
    });
    open.heap.sync();
  }
  OpenCache open(path_);
  const std::optional<Item> item = open.user.peek("key");
  ASSERT_TRUE(item);
  EXPECT_EQ(open.user.get("key"), "abcd");
  EXPECT_EQ(item->cas, cas);
  EXPECT_EQ(item->flags, 0xfedcba98);
  EXPECT_EQ(item->lifetime.expires_at, start_time + 9);
  EXPECT_TRUE(item->lifetime.is_stale);
  EXPECT_TRUE(item->lifetime.is_won);
}

TEST_F(Items, NewDataMayLieInTheOldItem) {
  OpenCache open(path_);
  std::string expected = "x";
  open.user.set("key", expected);
  for (int round = 0; round < 200; ++round) {
    const std::string more = std::to_string(round);
    const bool appends = round % 3 != 0;
    open.user.change("key", more.size(), [&](Slot& slot) {
      const std::string_view old = slot.item()->data;
      ASSERT_TRUE(slot.store(appends ? NewItem{old, more} : NewItem{more, old}));
    });
    expected.insert(appends ? expected.size() : 0, more);
    ASSERT_EQ(open.user.get("key"), expected);
  }
}

TEST_F(Items, ExpiryFollowsTheWallClockAcrossRestarts) {
  OpenCache(path_).user.set("key", "value", start_time + 10);
  EXPECT_EQ(OpenCache(path_, {.time = start_time + 9}).user.get("key"), "value");
  EXPECT_EQ(OpenCache(path_, {.time = start_time + 10}).user.get("key"), std::nullopt);
}

TEST_F(Items, ReadsLogNothingEvenOfDeadItems) {
  OpenCache open(path_);
  for (int number = 0; number < 1000; ++number) {
    open.user.set(numbered("key", number), "value", number % 2 == 0 ? never : start_time + 1);
  }
  open.heap.sync();
  const std::uint64_t written_bytes = open.heap.stats().log_written_bytes;
  open.time += 1;
  for (int number = 0; number < 1100; ++number) {
    ASSERT_EQ(open.user.get(numbered("key", number)).has_value(), number % 2 == 0 && number < 1000);
  }
  open.heap.sync();
  EXPECT_EQ(open.heap.stats().log_written_bytes, written_bytes);
}

TEST_F(Items, OverwriteLogsOnlyTheItemsOwnLines) {
  OpenCache open(path_);
  const std::string data(64, 'x');
  for (int number = 0; number < 20'000; ++number) open.user.set(numbered("key", number), data);
  open.heap.sync();
  const std::uint64_t written_bytes = open.heap.stats().log_written_bytes;
  for (int number = 0; number < 20'000; number += 20) open.user.set(numbered("key", number), data);
  open.heap.sync();
  EXPECT_LT(open.heap.stats().log_written_bytes - written_bytes, 3 * line_bytes * 1000);
}

TEST_F(Items, FetchedMarkBelongsToOneItemAndEndsWithIt) {
  OpenCache open(path_);
  for (int number = 0; number < 3000; ++number)
    open.user.set(numbered("", number), std::string(number % 300, 'x'));
  for (int number = 0; number < 3000; number += 2) open.user.get(numbered("", number));
  for (int number = 0; number < 3000; ++number) {
    ASSERT_EQ(open.user.peek(numbered("", number))->was_fetched, number % 2 == 0) << number;
  }
  open.user.set(numbered("", 0), "");
  EXPECT_FALSE(open.user.peek(numbered("", 0))->was_fetched);
}

TEST_F(Items, CrawlerReclaimsWhatExpiresAndThenRests) {
  OpenCache open(path_);
  for (int number = 0; number < 3000; ++number) {
    open.user.set(numbered("key", number), "value", number % 3 == 0 ? never : start_time + 10 * (number % 3));
  }
  for (const std::uint64_t left : {2000, 1000}) {
    open.time += 10;
    open.settle();
    EXPECT_EQ(open.user.store.usage().items, left);
  }
  EXPECT_EQ(open.user.counters.get(Counter::crawler_reclaimed), 2000U);
  const std::uint64_t checked = open.user.counters.get(Counter::crawler_items_checked);
  open.time += 1000;
  open.settle();
  EXPECT_EQ(open.user.counters.get(Counter::crawler_items_checked), checked);
}

TEST_F(Items, CrawlerFindsWhatExpiredWhileTheServerWasDown) {
  OpenCache(path_).user.set("key", "value", start_time + 10);
  OpenCache open(path_, {.time = start_time + 100});
  open.time += 1;
  open.settle();
  EXPECT_EQ(open.user.store.usage().items, 0U);
}

TEST_F(Items, SweepListsEachLiveItemOnce) {
  OpenCache open(path_);
  std::multiset<std::string> expected;
  for (int number = 0; number < 2000; ++number) {
    open.user.set(numbered("key", number), "value", number % 2 == 0 ? never : long_ago);
    if (number % 2 == 0) expected.insert(numbered("key", number));
  }
  std::multiset<std::string> listed;
  std::uint64_t cursor = 0;
  do {
    cursor =
        open.user.store.read_some(cursor, [&](std::string_view key, const Item&) { listed.emplace(key); });
  } while (cursor != 0);
  EXPECT_EQ(listed, expected);
}

TEST_F(Items, NewerFormatIsRefusedByName) {
  {
    OpenCache open(path_);
    open.heap.root<HashMap>(state_root).put(state_key, text_of(CacheState{.format = 2}));
  }
  EXPECT_THAT([&] { OpenCache open(path_); }, fails_with(ErrorCode::unsupported, "format 2"));
}

}  // namespace
}  // namespace perdure::testing
