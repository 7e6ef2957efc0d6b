#include <sys/resource.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <latch>
#include <mutex>
#include <optional>
#include <thread>

#include "fixture.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {
namespace {

using namespace std::chrono_literals;

using Sections = HeapTest;

struct Pair {
  int first = 0;
  int second = 0;
};

/// Long enough for many epochs of 1 ms to end, if they wrongly can.
void give_checkpoints_a_chance() { std::this_thread::sleep_for(30ms); }

Pair& synced_pair(Heap& heap) {
  Pair& pair = heap.root<Pair>("pair");
  heap.sync();
  return pair;
}

void expect_pair(Heap& heap, int first, int second) {
  const Pair* const pair = heap.find<Pair>("pair");
  ASSERT_NE(pair, nullptr);
  EXPECT_EQ(pair->first, first);
  EXPECT_EQ(pair->second, second);
}

TEST_F(Sections, ACrashKeepsASyncedSectionAndNothingOfAnOpenOne) {
  crash_after("epoch=1ms", [](Heap& heap) {
    Pair& pair = heap.root<Pair>("pair");
    {
      const Section section = heap.write();
      pair = {1, 1};
    }
    heap.sync();
    const Section section = heap.write();
    pair.first = 2;
    heap.root<Map>("map").put("key", "value");
    give_checkpoints_a_chance();
    die();
  });
  Heap heap = open_heap();
  expect_pair(heap, 1, 1);
  EXPECT_EQ(heap.find<Map>("map"), nullptr);
}

TEST_F(Sections, AnExceptionLeavesItsWritesInPlace) {
  Heap heap = open_heap();
  Pair& pair = synced_pair(heap);
  const auto write_half = [&] {
    const Section section = heap.write();
    pair.first = 1;
    throw std::runtime_error("half way");
  };
  std::jthread([&] { EXPECT_THROW(write_half(), std::runtime_error); }).join();
  heap.sync();
  check_durable_state([](Heap& durable) { expect_pair(durable, 1, 0); });
}

TEST_F(Sections, AreNotLocks) {
  Heap heap = open_heap("epoch=manual");
  std::atomic<int> inside = 0;
  run_threads(4, [&](int) {
    const Section section = heap.write();
    ++inside;
    EXPECT_TRUE(eventually([&] { return inside == 4; }));
  });
}

TEST_F(Sections, ANestedOneLastsUntilTheOutermostEnds) {
  Heap heap = open_heap("epoch=1ms");
  Pair& pair = synced_pair(heap);
  {
    const Section outer = heap.write();
    {
      const Section inner = heap.write();
      pair.first = 1;
    }
    give_checkpoints_a_chance();
    check_durable_state([](Heap& durable) { expect_pair(durable, 0, 0); });
    pair.second = 1;
  }
  heap.sync();
  check_durable_state([](Heap& durable) { expect_pair(durable, 1, 1); });
}

TEST_F(Sections, AJoinedOneLastsUntilItsLastMemberEnds) {
  Heap heap = open_heap("epoch=1ms");
  Pair& pair = synced_pair(heap);
  std::latch joined(1);
  std::latch may_end(1);
  std::optional<Section> host(heap.write());
  pair.first = 1;
  const std::jthread member([&] {
    const Section section = host->join();
    joined.count_down();
    may_end.wait();
    pair.second = 1;
  });
  joined.wait();
  host.reset();
  give_checkpoints_a_chance();
  check_durable_state([](Heap& durable) { expect_pair(durable, 0, 0); });
  may_end.count_down();
  heap.sync();
  check_durable_state([](Heap& durable) { expect_pair(durable, 1, 1); });
}

TEST_F(Sections, JoiningDoesNotWaitForAPendingCheckpoint) {
  Heap heap = open_heap("epoch=manual");
  Map& map = heap.root<Map>("map");
  std::jthread syncer;
  {
    const Section host = heap.write();
    syncer = std::jthread([&] { heap.sync(); });
    run_threads(4, [&](int thread) {
      for (int step = 0; step < 200; ++step) {
        const Section section = host.join();
        map.put(std::to_string(thread * 1000 + step), "");
      }
    });
  }
  syncer.join();
  check_durable_state([](Heap& durable) { EXPECT_EQ(durable.root<Map>("map").size(), 800U); });
}

TEST_F(Sections, OneThatWasMovedFromCannotBeJoined) {
  Heap heap = open_heap();
  std::optional<Section> section(heap.write());
  {
    const Section taken = std::move(*section);
  }
  EXPECT_THAT([&] { const Section joined = section->join(); }, fails_with(ErrorCode::misuse, "has ended"));
}

TEST_F(Sections, WritesOutsideThemHaveNoAtomicity) {
  crash_after("epoch=manual", [](Heap& heap) {
    Pair& pair = heap.root<Pair>("pair");
    pair.first = 1;
    std::jthread([&] { heap.sync(); }).join();
    pair.second = 1;
  });
  Heap heap = open_heap();
  expect_pair(heap, 1, 0);
}

TEST_F(Sections, AScanIsNoSnapshotAndDelaysNoCheckpoint) {
  Heap heap = open_heap("epoch=manual");
  Map& map = heap.root<Map>("map");
  constexpr int key_count = 1000;
  for (int key = 0; key < key_count; ++key) map.put(std::to_string(key), "");
  std::string last_key;
  map.scan("", [&](std::string_view key, std::string_view) {
    if (last_key.empty()) {
      run_threads(1, [&](int) {
        map.put("added meanwhile", "");
        heap.sync();
      });
    }
    last_key = key;
    return true;
  });
  EXPECT_EQ(last_key, "added meanwhile");
}

TEST_F(Sections, CallsThatWouldWaitForTheCallersOwnAreErrors) {
  Heap heap = open_heap();
  Pair& pair = synced_pair(heap);
  {
    const Section section = heap.write();
    const auto is_refused = fails_with(ErrorCode::misuse, "inside a section");
    EXPECT_THAT([&] { heap.sync(); }, is_refused);
    EXPECT_THAT([&] { heap.compact(); }, is_refused);
    EXPECT_THAT([&] { heap.backup(dir / "copy"); }, is_refused);
    EXPECT_THAT([&] { heap.close(); }, is_refused);
    pair = {1, 1};
  }
  heap.close();
  heap = open_heap();
  expect_pair(heap, 1, 1);
}

TEST_F(Sections, OneHeapsDoesNotHoldUpAnotherHeap) {
  Heap heap = open_heap();
  Heap other = Heap::open(dir / "other.heap", "epoch=manual");
  const Section section = heap.write();
  other.root<int>("number") = 1;
  other.sync();
  EXPECT_EQ(other.stats().durable_epoch, 1U);
}

TEST_F(Sections, AThreadThatExitsInsideOneEndsIt) {
  Heap heap = open_heap("epoch=manual");
  Pair& pair = heap.root<Pair>("pair", 0, Memory::marked);
  heap.sync();
  run_threads(1, [&](int) {
    alignas(Section) std::array<std::byte, sizeof(Section)> never_destroyed;
    new (never_destroyed.data()) Section(heap.write());
    will_write(pair);
    pair.first = 1;
  });
  heap.sync();
  check_durable_state([](Heap& durable) { expect_pair(durable, 1, 0); });
}

TEST_F(Sections, OneThatBlocksForLongDelaysSyncButNotOtherWriters) {
  Heap heap = open_heap("epoch=1ms");
  Map& map = heap.root<Map>("map");
  std::atomic<bool> has_synced = false;
  std::jthread syncer;
  {
    const Section blocked = heap.write();
    map.put("blocked", "");
    syncer = std::jthread([&] {
      heap.sync();
      has_synced = true;
    });
    give_checkpoints_a_chance();
    run_threads(2, [&](int thread) {
      for (int step = 0; step < 500; ++step) map.put(std::to_string(thread * 1000 + step), "");
    });
    EXPECT_FALSE(has_synced);
  }
  syncer.join();
  check_durable_state([](Heap& durable) { EXPECT_EQ(durable.root<Map>("map").size(), 1001U); });
}

TEST_F(Sections, SyncGetsThroughLongOnesThatAlwaysOverlap) {
  Heap heap = open_heap("epoch=manual");
  Map& map = heap.root<Map>("map");
  std::atomic<bool> is_done = false;
  run_threads(4, [&](int thread) {
    for (int round = 0; thread == 0 && round < 5; ++round) {
      map.put("round", std::to_string(round));
      heap.sync();
    }
    if (thread == 0) is_done = true;
    while (!is_done) {
      const Section section = heap.write();
      std::this_thread::sleep_for(thread * 3ms);
    }
  });
  EXPECT_EQ(heap.stats().durable_epoch, 5U);
}

TEST_F(Sections, LocksAndSectionsMayBeTakenInEitherOrder) {
  Heap heap = open_heap("epoch=1ms");
  Pair& pair = synced_pair(heap);
  std::mutex mutex;
  std::atomic<int> steps = 0;
  std::atomic<bool> is_done = false;
  const auto step = [&] {
    ++pair.first;
    std::this_thread::yield();
    ++pair.second;
    ++steps;
  };
  const auto sync_often = [&] {
    for (int round = 0; round < 20; ++round) {
      const int before = steps;
      EXPECT_TRUE(eventually([&] { return steps > before; }));
      heap.sync();
    }
    const int synced = steps;
    heap.sync();
    is_done = true;
    return synced;
  };
  int synced_steps = 0;
  run_threads(5, [&](int thread) {
    if (thread == 0) synced_steps = sync_often();
    while (!is_done) {
      std::unique_lock lock(mutex, std::defer_lock);
      if (thread % 2 == 0) lock.lock();
      const Section section = heap.write();
      if (thread % 2 == 1) lock.lock();
      step();
    }
  });
  check_durable_state([&](Heap& durable) {
    const Pair& stored = durable.root<Pair>("pair");
    EXPECT_EQ(stored.first, stored.second);
    EXPECT_GE(stored.first, synced_steps);
  });
}

TEST_F(Sections, ExitInsideOneIsACrash) {
  Child child([&] {
    static Heap heap = open_heap("epoch=1ms");
    Pair& pair = synced_pair(heap);
    const Section section = heap.write();
    pair.first = 1;
    std::exit(3);
  });
  EXPECT_EQ(child.wait(), 3);
  Heap heap = open_heap();
  expect_pair(heap, 0, 0);
  EXPECT_FALSE(heap.stats().was_closed_cleanly);
}

TEST_F(Sections, ExitOutsideOneClosesAStaticHeap) {
  Child child([&] {
    static Heap heap = open_heap("epoch=manual");
    heap.root<Pair>("pair") = {1, 1};
    std::exit(3);
  });
  EXPECT_EQ(child.wait(), 3);
  Heap heap = open_heap();
  expect_pair(heap, 1, 1);
}

TEST_F(Sections, DestroyingTheHeapInsideOneDropsIt) {
  std::optional<Heap> heap = open_heap();
  Pair& pair = synced_pair(*heap);
  {
    const Section section = heap->write();
    pair.first = 1;
    heap.reset();
  }
  heap = open_heap();
  expect_pair(*heap, 0, 0);
}

TEST_F(Sections, WriteAndSyncThrowAfterABackgroundFailure) {
  crash_after("epoch=1ms", [](Heap& heap) {
    synced_pair(heap);
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit small_files{256 * kib, 256 * kib};
    ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &small_files), 0);
    {
      const Section section = heap.write();
      heap.root<Pair>("pair") = {1, 1};
      std::memset(heap.allocate(mib), 1, mib);
    }
    const auto is_refused = fails_with(ErrorCode::io, "no more changes");
    const auto write = [&] { const Section section = heap.write(); };
    EXPECT_TRUE(eventually([&]() -> bool { return is_refused.comes_of(write); }));
    EXPECT_THAT([&] { heap.sync(); }, is_refused);
  });
  Heap heap = open_heap();
  expect_pair(heap, 0, 0);
}

class ConsistentCut : public HeapTest, public ::testing::WithParamInterface<Memory> {};

// Threads take turns, and share no stored byte. So the cut is consistent only if the turns that it holds
// have no gap.
TEST_P(ConsistentCut, HoldsAllThatHappenedBeforeAnySectionInIt) {
  constexpr int thread_count = 3;
  struct alignas(4096) Tally {
    std::uint64_t turns = 0;
    std::uint64_t last_turn = 0;
  };
  using Tallies = std::array<Tally, thread_count>;
  for (std::uint64_t crash = 1; crash <= 4; ++crash) {
    SharedNumber synced_turn;
    SharedNumber syncs;
    const auto total_turns = [](const Tallies& tallies) {
      return tallies[0].turns + tallies[1].turns + tallies[2].turns;
    };
    Child writer([&] {
      Heap heap = open_heap("epoch=1ms");
      auto& tallies = heap.root<Tallies>("tallies", 0, GetParam());
      std::mutex mutex;
      std::atomic<std::uint64_t> turn = total_turns(tallies);
      run_threads(thread_count + 1, [&](int thread) {
        while (thread == thread_count) {  // NOLINT(bugprone-infinite-loop): it syncs until it is killed
          const std::uint64_t seen = turn;
          EXPECT_TRUE(eventually([&] { return turn > seen; }));
          heap.sync();
          synced_turn.set(seen + 1);
          syncs.set(syncs.get() + 1);
        }
        while (true) {
          const std::lock_guard lock(mutex);
          const Section section = heap.write();
          will_write(tallies[thread]);
          ++tallies[thread].turns;
          tallies[thread].last_turn = ++turn;
        }
      });
    });
    ASSERT_TRUE(syncs.reaches(3 * crash));
    ASSERT_EQ(writer.kill(), killed_status);

    Heap heap = open_heap();
    const auto& tallies = heap.root<Tallies>("tallies");
    EXPECT_EQ(total_turns(tallies),
              std::max({tallies[0].last_turn, tallies[1].last_turn, tallies[2].last_turn}));
    EXPECT_GE(total_turns(tallies), synced_turn.get());
  }
}

INSTANTIATE_TEST_SUITE_P(Memory, ConsistentCut, ::testing::Values(Memory::watched, Memory::marked),
                         [](const auto& test) {
                           return test.param == Memory::watched ? "watched" : "marked";
                         });

}  // namespace
}  // namespace perdure::testing
