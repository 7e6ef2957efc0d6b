#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "cache/fixture.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using namespace server;

class Flush : public ::testing::Test {
 protected:
  TempDir dir_;
  std::filesystem::path path_ = dir_ / "heap";
};

TEST_F(Flush, DropsEarlierItemsAtOnceAndForGood) {
  {
    OpenCache open(path_);
    open.user.set("before", "1");
    open.user.flush();
    open.user.set("after", "2");
    EXPECT_EQ(open.user.get("before"), std::nullopt);
  }
  OpenCache open(path_);
  EXPECT_EQ(open.user.get("before"), std::nullopt);
  EXPECT_EQ(open.user.get("after"), "2");
}

TEST_F(Flush, MemoryComesBack) {
  OpenCache open(path_);
  const std::uint64_t empty_bytes = open.cache.items().memory_bytes();
  for (int number = 0; number < 5000; ++number) open.user.set(numbered("key", number), "value");
  open.user.flush();
  open.settle();
  EXPECT_EQ(open.user.store.usage().items, 0U);
  EXPECT_EQ(open.cache.items().memory_bytes(), empty_bytes);
}

TEST_F(Flush, DelayedOneDropsAllThatIsStoredUntilItIsDue) {
  OpenCache open(path_);
  open.user.set("first", "1");
  open.user.flush(start_time + 10);
  open.time += 9;
  open.user.set("second", "2");
  EXPECT_EQ(open.user.get("first"), "1");
  open.time += 1;
  open.user.set("third", "3");
  EXPECT_EQ(open.user.get("first"), std::nullopt);
  EXPECT_EQ(open.user.get("second"), std::nullopt);
  EXPECT_EQ(open.user.get("third"), "3");
}

TEST_F(Flush, DelayedOneComesDueWhileTheServerIsDown) {
  {
    OpenCache open(path_);
    open.user.set("key", "1");
    open.user.flush(start_time + 10);
  }
  EXPECT_EQ(OpenCache(path_, {.time = start_time + 9}).user.get("key"), "1");
  EXPECT_EQ(OpenCache(path_, {.time = start_time + 10}).user.get("key"), std::nullopt);
}

TEST_F(Flush, DelayedOneHappensOnlyOnce) {
  {
    OpenCache open(path_);
    open.user.flush(start_time + 10);
    open.time += 10;
    open.user.set("key", "1");
  }
  EXPECT_EQ(OpenCache(path_, {.time = start_time + 20}).user.get("key"), "1");
}

TEST_F(Flush, LaterOneReplacesOneThatIsPending) {
  OpenCache open(path_);
  open.user.flush(start_time + 10);
  open.user.flush();
  open.user.set("key", "1");
  open.time += 20;
  EXPECT_EQ(open.user.get("key"), "1");
}

TEST_F(Flush, AppendThatOverlapsItCannotCarryOldDataPastIt) {
  OpenCache open(path_);
  open.user.set("key", "old");
  open.user.change("key", 1, [&](Slot& slot) {
    std::thread([&] { CacheUser(open.cache).flush(); }).join();
    EXPECT_TRUE(slot.store({slot.item()->data, "+"}));
  });
  EXPECT_EQ(open.user.get("key"), std::nullopt);
}

}  // namespace
}  // namespace perdure::testing
