#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "cache/fixture.hpp"
#include "crashtest/explorer.hpp"
#include "crashtest/scratch.hpp"
#include "medium/sim/memory_recorder.hpp"

namespace perdure::testing {
namespace {

using namespace server;

class CacheOnDisk : public ::testing::Test {
 protected:
  /// Calls `judge` on the cache that each sampled power cut leaves, with the count acknowledged by then.
  void cut_power(const CachePlan& plan, const std::function<void(OpenCache&, std::uint64_t)>& judge) {
    const std::filesystem::path copy = scratch_ / "copy";
    const auto explored = crashtest::explore(recorder_->trace(), {200, 1}, [&](const crashtest::Cut& cut) {
      std::filesystem::remove_all(copy);
      sim::write_snapshot(cut.state.at(path_), copy);
      OpenCache recovered(copy, plan);
      judge(recovered, cut.acknowledged);
      return !HasFailure();
    });
    EXPECT_GT(explored.distinct_states, 20U);
  }

  crashtest::Scratch scratch_;
  std::filesystem::path path_ = scratch_ / "heap";
  std::shared_ptr<sim::MemoryRecorder> recorder_ = sim::MemoryRecorder::start();
  CachePlan recorded_ = {.options = "medium=sim,epoch=manual"};
};

TEST_F(CacheOnDisk, NoCasValueIsHandedOutTwiceWhereverThePowerFails) {
  recorded_.cas_range = 64;
  for (int start = 0; start < 2; ++start) {
    OpenCache open(path_, recorded_);
    for (int round = 0; round < 200; ++round) {
      // None of these items is synced, and yet a client has seen each CAS value.
      recorder_->acknowledge(open.user.set("key", "value"));
      if (round % 10 == 0) open.settle();
    }
  }
  cut_power({}, [](OpenCache& recovered, std::uint64_t highest_cas) {
    EXPECT_GT(recovered.user.set("key", "new"), highest_cas);
  });
}

TEST_F(CacheOnDisk, WritesWaitWhenTheReservedCasValuesRunOut) {
  OpenCache open(path_, {.cas_range = 64});
  int count = 0;
  for (; open.user.store.admit() == Admission::granted && count < 100; ++count) open.user.set("key", "value");
  EXPECT_THAT(count, ::testing::AllOf(::testing::Gt(30), ::testing::Le(64)));
  EXPECT_EQ(open.user.store.admit(), Admission::busy);
  open.settle();
  EXPECT_GT(open.user.set("key", "value"), static_cast<std::uint64_t>(count));
}

TEST_F(CacheOnDisk, SyncedFlushHoldsAndSparesWhatCameAfterItWhereverThePowerFails) {
  constexpr std::uint64_t rounds = 8;
  {
    OpenCache open(path_, recorded_);
    for (std::uint64_t round = 1; round <= rounds; ++round) {
      open.user.flush(round % 2 == 0 ? never : open.time + 1);
      open.time += 1;
      open.user.set(numbered("key", round), "value");
      open.heap.sync();
      recorder_->acknowledge(round);
    }
  }
  cut_power({.time = start_time + 100}, [](OpenCache& recovered, std::uint64_t synced) {
    std::vector<std::uint64_t> held;
    for (std::uint64_t round = 1; round <= rounds; ++round) {
      if (recovered.user.get(numbered("key", round))) held.push_back(round);
    }
    if (synced == 0 && held.empty()) return;
    EXPECT_THAT(held, ::testing::ElementsAre(::testing::AnyOf(synced, synced + 1)));
  });
}

TEST_F(CacheOnDisk, ReplyWaitsForTheLastChangeThatItShowsAndNoOther) {
  CachePlan plan;
  plan.settings.durability = Durability::sync;
  plan.settings.memory_limit_bytes = mib;
  OpenCache open(path_, plan);
  CacheUser& user = open.user;
  const auto ticket_of_get = [&](std::string_view key) {
    user.get(key);
    return user.ticket;
  };
  const auto next_round = [&] { return open.cache.tickets()->begin_round() + 1; };

  user.set("kept", "1");
  const Ticket first = user.ticket;
  user.set("erased", "2");
  const Ticket second = next_round();
  user.erase("erased");
  EXPECT_EQ(user.ticket, second);
  EXPECT_EQ(ticket_of_get("erased"), second);
  EXPECT_EQ(ticket_of_get("kept"), first);
  EXPECT_EQ(ticket_of_get("never stored"), 0U);
  user.change("erased", 0, [](Slot& /*slot*/) {});
  EXPECT_EQ(user.ticket, second) << "a failed replace reports the deletion";

  const Ticket third = next_round();
  user.change("kept", 0, [](Slot& slot) { slot.set_lifetime({start_time + 5}); });
  EXPECT_EQ(ticket_of_get("kept"), third);

  user.set("brief", "3");
  const Ticket replacement = next_round();
  user.set("brief", "4", long_ago);
  EXPECT_EQ(ticket_of_get("brief"), replacement) << "the miss reports a store";

  const Ticket fourth = next_round();
  user.set("large", std::string(1020 * kib, 'x'));
  ASSERT_EQ(user.get("kept"), std::nullopt);
  EXPECT_EQ(user.ticket, fourth) << "the miss reports an eviction";

  const Ticket fifth = next_round();
  user.flush();
  EXPECT_EQ(user.ticket, fifth);
  EXPECT_EQ(ticket_of_get("large"), fifth);
}

TEST_F(CacheOnDisk, StartOnAFullDiskServesReadsAndRefusesWrites) {
  OpenCache(path_, recorded_).user.set("key", "value");
  Heap::open(path_, "medium=sim").compact();
  recorder_->inject(sim::Fault::disk_full);
  OpenCache open(path_, recorded_);
  EXPECT_EQ(open.user.get("key"), "value");
  EXPECT_EQ(open.user.store.admit(), Admission::refused);
  EXPECT_EQ(open.user.store.refusal_reason(), "the disk is full");
  EXPECT_THAT(open.log, ::testing::ElementsAre(::testing::HasSubstr("disk is full")));
}

}  // namespace
}  // namespace perdure::testing
