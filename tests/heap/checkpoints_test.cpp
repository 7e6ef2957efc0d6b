// Epochs, the log, folding and recovery, and the upkeep that builds on them.

#include <array>
#include <barrier>
#include <cstring>
#include <thread>

#include "fixture.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;

using Epochs = HeapTest;
using Folding = HeapTest;
using Backup = HeapTest;
using Compact = HeapTest;

std::string value_of(int key, std::size_t size_bytes) {
  std::string value = std::to_string(key);
  value.resize(size_bytes, static_cast<char>('a' + key % 26));
  return value;
}

void put_keys(Map& map, int from, int to, std::size_t value_bytes) {
  for (int key = from; key < to; ++key) map.put(std::to_string(key), value_of(key, value_bytes));
}

void expect_keys(const Map& map, int count, std::size_t value_bytes) {
  EXPECT_EQ(map.size(), static_cast<std::uint64_t>(count));
  for (int key = 0; key < count; ++key) {
    ASSERT_TRUE(map.get(std::to_string(key)) == value_of(key, value_bytes)) << "key " << key;
  }
}

TEST_F(Epochs, EndByThemselves) {
  crash_after("", [](Heap& heap) {
    {
      const Section section = heap.write();
      heap.root<int>("number") = 7;
    }
    EXPECT_TRUE(eventually([&] { return heap.stats().durable_epoch == 1; }));
  });
  EXPECT_EQ(open_heap().root<int>("number"), 7);
}

TEST_F(Epochs, ManualOnesEndOnlyAtSyncOrClose) {
  crash_after("epoch=manual", [](Heap& heap) {
    Map& map = heap.root<Map>("map");
    put_keys(map, 0, 1, 8);
    heap.sync();
    put_keys(map, 1, 2, 8);
    std::this_thread::sleep_for(200ms);
  });
  Heap heap = open_heap("epoch=manual");
  expect_keys(heap.root<Map>("map"), 1, 8);
  put_keys(heap.root<Map>("map"), 1, 3, 8);
  heap.close();
  expect_keys(open_heap().root<Map>("map"), 3, 8);
}

TEST_F(Epochs, ConcurrentSyncsShareOneFlush) {
  constexpr int thread_count = 8;
  constexpr int round_count = 10;
  Heap heap = open_heap("epoch=manual");
  Map& map = heap.root<Map>("map");
  std::barrier all_threads(thread_count);
  run_threads(thread_count, [&](int thread) {
    for (int round = 0; round < round_count; ++round) {
      const int key = round * thread_count + thread;
      put_keys(map, key, key + 1, 8);
      all_threads.arrive_and_wait();
      heap.sync();
      EXPECT_EQ(heap.stats().durable_epoch, round + 1U);
      all_threads.arrive_and_wait();
    }
  });
  EXPECT_EQ(heap.stats().checkpoints, std::uint64_t{round_count});
}

TEST_F(Epochs, ASyncNeverSettlesForAFlushThatBeganBeforeItsWrite) {
  Heap heap = open_heap("epoch=manual");
  Map& map = heap.root<Map>("map");
  run_threads(4, [&](int thread) {
    for (int key = thread * 15; key < (thread + 1) * 15; ++key) {
      put_keys(map, key, key + 1, 8);
      heap.sync();
      EXPECT_TRUE(open_heap("readonly").root<Map>("map").contains(std::to_string(key))) << key;
    }
  });
}

TEST_F(Epochs, AnIdleHeapWritesNothing) {
  for (const std::string tracker : {"auto", "compare"}) {
    Heap heap = open_heap("epoch=1ms,tracker=" + tracker);
    put_keys(heap.root<Map>("map"), 0, 10, 8);
    int& number = heap.root<int>("number");
    heap.sync();
    const Files before = read_files(path);
    const Stats stats = heap.stats();
    {
      const Section section = heap.write();
      static_cast<volatile int&>(number) = 0;  // As it was.
    }
    expect_keys(heap.root<Map>("map"), 10, 8);
    std::this_thread::sleep_for(30ms);
    heap.sync();
    EXPECT_THAT(changed_files(path, before), IsEmpty());
    EXPECT_EQ(heap.stats().log_written_bytes, stats.log_written_bytes);
    EXPECT_EQ(heap.stats().durable_epoch, stats.durable_epoch);
  }
}

TEST_F(Epochs, OpeningAndClosingWritesNothing) {
  put_keys(open_heap().root<Map>("map"), 0, 10, 8);
  const Files before = read_files(path);
  expect_keys(open_heap().root<Map>("map"), 10, 8);
  EXPECT_THAT(changed_files(path, before), IsEmpty());
}

TEST_F(Epochs, StatsFollowTheWork) {
  Heap heap = open_heap("epoch=manual,max_size=1GiB");
  const Stats fresh = heap.stats();
  EXPECT_EQ(fresh.engine, "checkpoint");
  EXPECT_EQ(fresh.medium, "file");
  EXPECT_EQ(fresh.max_size_bytes, gib);
  EXPECT_EQ(fresh.durable_epoch + fresh.allocated_bytes + fresh.log_bytes, 0U);
  EXPECT_TRUE(heap.contains(reinterpret_cast<void*>(fresh.address)));
  EXPECT_FALSE(heap.contains(&fresh));

  put_keys(heap.root<Map>("map"), 0, 100, kib);
  EXPECT_GT(heap.stats().lag, 0ns);
  heap.sync();
  const Stats synced = heap.stats();
  EXPECT_EQ(synced.lag, 0ns);
  EXPECT_EQ(synced.durable_epoch, 1U);
  EXPECT_GE(synced.allocated_bytes, 100 * kib);
  EXPECT_GE(synced.heap_bytes, synced.allocated_bytes);
  EXPECT_GE(synced.log_bytes, 100 * kib);
  EXPECT_EQ(synced.log_written_bytes, synced.log_bytes);
  EXPECT_GT(synced.pause_median, 0ns);
  EXPECT_GE(synced.pause_max, synced.pause_p99);
  heap.close();

  const Stats reopened = open_heap().stats();
  EXPECT_EQ(reopened.uuid, fresh.uuid);
  EXPECT_EQ(reopened.durable_epoch, 1U);
  EXPECT_EQ(reopened.checkpoints, 0U);
  EXPECT_EQ(reopened.allocated_bytes, synced.allocated_bytes);
  EXPECT_TRUE(reopened.was_closed_cleanly);
}

TEST_F(Epochs, WordGranularityLogsLessThanLineGranularity) {
  constexpr std::size_t changed_words = 1024;
  using Table = std::array<std::array<std::uint64_t, 32>, changed_words>;
  const auto logged_bytes = [&](Memory memory, const std::string& granularity) {
    std::filesystem::remove_all(path);
    Heap heap = open_heap("epoch=manual,granularity=" + granularity);
    auto& table = heap.root<Table>("table", 0, memory);
    heap.sync();
    const std::uint64_t before = heap.stats().log_written_bytes;
    for (auto& row : table) {
      const Section section = heap.write();
      will_write(row[3]);
      row[3] = 7;
    }
    heap.sync();
    check_durable_state([&](Heap& durable) {
      for (const auto& row : durable.root<Table>("table")) ASSERT_EQ(row[3], 7U);
    });
    return heap.stats().log_written_bytes - before;
  };
  for (const Memory memory : {Memory::watched, Memory::marked}) {
    const std::uint64_t by_line = logged_bytes(memory, "line");
    EXPECT_GE(by_line, changed_words * 64);
    EXPECT_LE(by_line, changed_words * 80);
    EXPECT_LE(logged_bytes(memory, "word"), changed_words * 24);
  }
}

TEST_F(Epochs, DurabilityNoneTouchesNoFile) {
  Heap heap = open_heap("durability=none");
  put_keys(heap.root<Map>("map"), 0, 10, 8);
  heap.sync();
  expect_keys(heap.root<Map>("map"), 10, 8);
  EXPECT_THAT([&] { heap.backup(dir / "copy"); }, fails_with(ErrorCode::misuse, "nothing to back up"));
  heap.close();
  EXPECT_TRUE(std::filesystem::is_empty(dir.path()));
}

TEST_F(Epochs, AClosedHeapRefusesCalls) {
  Heap heap = open_heap();
  heap.close();
  heap.close();
  EXPECT_THAT([&] { heap.sync(); }, fails_with(ErrorCode::misuse, "closed"));
  EXPECT_THAT([&] { heap.root<int>("number"); }, fails_with(ErrorCode::misuse, "closed"));
}

TEST_F(Folding, BoundsTheLog) {
  constexpr std::uint64_t fold_at_bytes = 256 * kib;
  crash_after("epoch=manual,fold_at=256KiB", [&](Heap& heap) {
    Map& map = heap.root<Map>("map");
    for (int round = 0; round < 80; ++round) {
      put_keys(map, round % 10, round % 10 + 1, 32 * kib);
      heap.sync();
      ASSERT_LE(heap.stats().log_bytes, 3 * fold_at_bytes);
    }
    EXPECT_GE(heap.stats().log_written_bytes, 80 * (32 * kib));
    EXPECT_GE(heap.stats().folds, 3U);
    EXPECT_GT(heap.stats().image_written_bytes, 0U);
  });
  EXPECT_LE(disk_bytes(path), 2 * mib);
  expect_keys(open_heap().root<Map>("map"), 10, 32 * kib);
  expect_sound();
}

class Recovery : public HeapTest, public ::testing::WithParamInterface<std::string> {
 protected:
  static constexpr int key_count = 400;
  static constexpr std::size_t value_bytes = 16 * kib;

  /// Leaves several chunks, partly in the image and partly in the log.
  void SetUp() override {
    crash_after("epoch=manual", [](Heap& heap) {
      Map& map = heap.root<Map>("map");
      put_keys(map, 0, key_count - 50, value_bytes);
      heap.compact();
      put_keys(map, key_count - 100, key_count, value_bytes);
      heap.sync();
      put_keys(map, 0, key_count + 1, 1);
    });
  }
};

TEST_P(Recovery, GivesEveryThreadTheLastSyncedState) {
  Heap heap = open_heap("recovery=" + GetParam());
  EXPECT_FALSE(heap.stats().was_closed_cleanly);
  run_threads(3, [&](int) { expect_keys(heap.root<Map>("map"), key_count, value_bytes); });
}

TEST_P(Recovery, KeepsWhatWasNeverReadThroughWritesFoldsAndAnotherCrash) {
  crash_after("fold_at=64KiB,recovery=" + GetParam(), [](Heap& heap) {
    put_keys(heap.root<Map>("map"), key_count, key_count + 10, value_bytes);
    heap.sync();
    EXPECT_TRUE(eventually([&] { return heap.stats().folds != 0; }));
  });
  expect_keys(open_heap().root<Map>("map"), key_count + 10, value_bytes);
  expect_sound();
}

INSTANTIATE_TEST_SUITE_P(Modes, Recovery, ::testing::Values("lazy", "eager"),
                         [](const auto& test) { return test.param; });

TEST_F(Backup, IsConsistentWhileWritersRun) {
  constexpr int backup_count = 4;
  const auto copy_path = [&](int number) { return dir / ("copy" + std::to_string(number)); };
  std::array<std::uint64_t, backup_count> least_steps{};
  {
    Heap heap = open_heap("epoch=1ms,fold_at=64KiB");
    Map& map = heap.root<Map>("map");
    auto& counts = heap.root<std::array<std::uint64_t, 2>>("counts");
    std::atomic<std::uint64_t> steps = 0;
    const auto write = [&](const std::stop_token& stop, int thread) {
      while (!stop.stop_requested()) {
        std::this_thread::sleep_for(50us);
        const Section section = heap.write();
        map.put(std::to_string(2 * counts[thread]++ + thread), "value");
        ++steps;
      }
    };
    const std::jthread first(write, 0);
    const std::jthread second(write, 1);
    for (int number = 0; number < backup_count; ++number) {
      least_steps[number] = steps;
      heap.backup(copy_path(number), [&](std::uint64_t, std::uint64_t) {
        const std::uint64_t before = steps;
        EXPECT_TRUE(eventually([&] { return steps > before + 20; }));
      });
    }
  }
  for (int number = 0; number < backup_count; ++number) {
    EXPECT_THAT(Heap::verify(copy_path(number)).problems, IsEmpty());
    Heap copy = Heap::open(copy_path(number), "create=off");
    const auto& counts = copy.root<std::array<std::uint64_t, 2>>("counts");
    EXPECT_EQ(copy.root<Map>("map").size(), counts[0] + counts[1]);
    EXPECT_GE(counts[0] + counts[1], least_steps[number]);
  }
}

TEST_F(Backup, OverwritesNothing) {
  Heap heap = open_heap();
  heap.backup(dir / "copy");
  heap.root<int>("number") = 1;
  const Files copy = read_files(dir / "copy");
  EXPECT_THAT([&] { heap.backup(dir / "copy"); }, fails_with(ErrorCode::already_exists, "copy"));
  EXPECT_THAT([&] { heap.backup(path); }, fails_with(ErrorCode::already_exists, "app.heap"));
  EXPECT_THAT([&] { heap.backup(dir.path()); }, fails_with(ErrorCode::not_a_heap, "not empty"));
  EXPECT_THAT(changed_files(dir / "copy", copy), IsEmpty());
}

TEST_F(Backup, CanBeMadeFromAReadonlyHeap) {
  put_keys(open_heap().root<Map>("map"), 0, 100, 100);
  open_heap("readonly").backup(dir / "copy");
  expect_keys(Heap::open(dir / "copy").root<Map>("map"), 100, 100);
}

TEST_F(Compact, EmptiesTheLogAndGivesFreeSpaceBack) {
  Heap heap = open_heap("epoch=manual");
  Map& map = heap.root<Map>("map");
  put_keys(map, 0, 1000, 4 * kib);
  void* const huge = std::memset(heap.allocate(4 * mib), 1, 4 * mib);
  heap.compact();
  EXPECT_EQ(heap.stats().log_bytes, 0U);
  EXPECT_GE(disk_bytes(path), 7 * mib);

  heap.deallocate(huge);
  for (int key = 10; key < 1000; ++key) map.erase(std::to_string(key));
  std::uint64_t work_left = 1;
  heap.compact([&](std::uint64_t done, std::uint64_t total) { work_left = total - done; });
  EXPECT_EQ(work_left, 0U);
  EXPECT_LE(disk_bytes(path), mib);
  heap.close();
  expect_keys(open_heap().root<Map>("map"), 10, 4 * kib);
  expect_sound();
}

}  // namespace
}  // namespace perdure::testing
