// The same oracle on a real file system, to keep the simulator honest.

#include <fstream>
#include <future>
#include <perdure/map.hpp>

#include "crash/oracle.hpp"
#include "support/errors.hpp"
#include "support/long_run.hpp"
#include "support/loop_disk.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;
using enum Edit;

/// Writes and syncs until the heap fails, or for far longer than any of these tests should take.
void work_until_failure(Workload& workload) {
  workload.open();
  for (int round = 0; round < 5000; ++round) {
    workload.take(Step::write);
    workload.take(Step::sync);
  }
}

TEST(RealDisk, PowerCutLosesNothingThatWasAcknowledged) {
  LoopDisk disk;
  if (const auto obstacle = disk.create(256 * mib)) GTEST_SKIP() << *obstacle;
  const Recipe recipe{
      "real", "epoch=2ms,fold_at=64KiB", {small_entries, erase_entries, std_containers, block, roots}, {}};
  History history(1);
  int canaries_lost = 0;
  for (std::uint64_t round = 1; round <= (is_long_run() ? 50 : 5); ++round) {
    Workload workload(recipe, disk / "heap", round, nullptr, history);
    auto working = std::async(std::launch::async, work_until_failure, std::ref(workload));
    const std::size_t promises = history.promises.size() + 3 + 7 * round % 40;
    while (workload.history().promises.size() < promises &&
           working.wait_for(std::chrono::microseconds(300)) == std::future_status::timeout) {
    }
    const fs::path canary = disk / ("canary-" + std::to_string(round));
    std::ofstream(canary) << "never synced";
    // A stopped file system may answer anything, so only what was promised before counts.
    const std::vector<Promise> promised = workload.history().promises;
    disk.cut_power();
    EXPECT_THROW(working.get(), Error);
    workload.abandon();
    history = workload.history();
    history.promises = promised;

    disk.remount();
    canaries_lost += !fs::exists(canary) || fs::is_empty(canary) ? 1 : 0;
    ASSERT_TRUE(promised.back().exists);
    ASSERT_NO_THROW(judge_heap(disk / "heap", recipe, history, promised.back())) << "in round " << round;
  }
  EXPECT_GT(canaries_lost, 0) << "the cuts lost no unsynced data, and so prove nothing";
}

TEST(RealDisk, AHeapThatWasNeverClosedOpensOnAReadOnlyFileSystem) {
  LoopDisk disk;
  if (const auto obstacle = disk.create(24 * mib)) GTEST_SKIP() << *obstacle;
  const TempDir elsewhere;
  Heap original = Heap::open(elsewhere / "heap", "epoch=manual");
  original.root<Map>("map").put("key", "value");
  original.sync();
  fs::copy(elsewhere / "heap", disk / "heap");
  disk.make_read_only();

  EXPECT_THAT([&] { Heap::open(disk / "heap"); }, fails_with(ErrorCode::readonly, "read-only file system"));
  Heap heap = Heap::open(disk / "heap", "readonly");
  EXPECT_FALSE(heap.stats().was_closed_cleanly);
  EXPECT_EQ(heap.root<Map>("map").get("key"), "value");
  EXPECT_THAT(Heap::verify(disk / "heap").problems, ::testing::IsEmpty());
  heap.backup(elsewhere / "copy");
  EXPECT_EQ(Heap::open(elsewhere / "copy").root<Map>("map").get("key"), "value");
}

TEST(RealDisk, FullDiskIsAnErrorAndAcknowledgedDataStillOpens) {
  LoopDisk disk;
  if (const auto obstacle = disk.create(24 * mib)) GTEST_SKIP() << *obstacle;
  const Recipe recipe{"full", "fold_at=256KiB", {small_entries, large_value, block, huge_block}, {}};
  int heaps_opened_while_full = 0;
  for (const std::uint64_t spare_kib : {0, 8, 20, 64, 300, 1000, 2500}) {
    SCOPED_TRACE(std::to_string(spare_kib) + " KiB to spare");
    disk.fill(spare_kib * kib);
    Workload workload(recipe, disk / "heap", spare_kib, nullptr);
    EXPECT_THAT([&] { work_until_failure(workload); }, fails_with(ErrorCode::disk_full, "the disk is full"));
    workload.abandon();

    disk.fill(0);
    const History history = workload.history();
    if (history.promises.back().exists) {
      auto heap = Heap::open(disk / "heap");
      EXPECT_NO_THROW(locate(heap, history, history.promises.back().durable));
      ++heaps_opened_while_full;
    }

    disk.make_room();
    workload.open();
    workload.take(Step::write);
    workload.close();
    EXPECT_NO_THROW(
        judge_heap(disk / "heap", recipe, workload.history(), workload.history().promises.back()));
    fs::remove_all(disk / "heap");
  }
  EXPECT_GT(heaps_opened_while_full, 0);
}

}  // namespace
}  // namespace perdure::testing
