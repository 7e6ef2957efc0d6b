#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perdure/perdure.hpp>

#include <mutex>
#include <thread>

#include "heap/access.hpp"
#include "heap/core.hpp"
#include "medium/sim/memory_recorder.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

class TryWrite : public ::testing::Test {
 protected:
  detail::Gate& gate() { return detail::HeapAccess::core(heap).gate(); }

  /// A refusal leaves no section open, in the gate or for an allocator to find.
  void expect_refusal() {
    EXPECT_FALSE(heap.try_write());
    EXPECT_FALSE(detail::HeapAccess::core(heap).is_in_section());
    EXPECT_THAT([] { return string(100, 'x'); }, fails_with(ErrorCode::misuse));
  }

  TempDir directory;
  std::shared_ptr<sim::MemoryRecorder> disk = sim::MemoryRecorder::start();
  Heap heap = Heap::open(directory / "heap", "medium=sim,epoch=manual");
};

TEST_F(TryWrite, GivesAnOrdinarySectionThatNests) {
  int& number = heap.root<int>("number", 0, Memory::marked);
  heap.sync();
  {
    const std::optional<Section> outer = heap.try_write();
    ASSERT_TRUE(outer);
    EXPECT_TRUE(heap.try_write());
    will_write(number);
    number = 7;
    EXPECT_TRUE(heap.contains(string(100, 'x').data()));
    EXPECT_THAT([&] { heap.sync(); }, fails_with(ErrorCode::misuse, "inside a section"));
  }
  heap.close();
  EXPECT_EQ(Heap::open(directory / "heap").root<int>("number"), 7);
}

TEST_F(TryWrite, GivesNothingWhileAPauseLasts) {
  ASSERT_TRUE(gate().close(detail::Gate::Patience::until_drained));
  expect_refusal();
  gate().open();
  EXPECT_TRUE(heap.try_write());
  heap.sync();
}

TEST_F(TryWrite, GivesNothingUnderBackPressureExceptInsideASection) {
  gate().throttle_after(Clock::now() + std::chrono::hours(1));
  {
    const std::optional<Section> before_the_deadline = heap.try_write();
    EXPECT_TRUE(before_the_deadline);
    gate().throttle_after(Clock::now() - std::chrono::seconds(1));
    EXPECT_TRUE(heap.try_write());
  }
  expect_refusal();
  gate().end_throttle();
  EXPECT_TRUE(heap.try_write());
}

TEST_F(TryWrite, ComesBackFromADiskThatHasStalled) {
  heap = Heap::open(directory / "busy", "medium=sim,epoch=1ms");
  auto& map = heap.root<HashMap>("map");
  heap.sync();
  std::unique_lock stall(*disk);
  // If a call waits for the disk, or none is refused, this runs into the test's time limit.
  for (std::uint64_t count = 0; heap.stats().lag < std::chrono::milliseconds(100) || heap.try_write();
       ++count) {
    if (const auto section = heap.try_write()) map.put("key", std::to_string(count));
  }
  EXPECT_EQ(heap.stats().throttled.count(), 0);
  stall.unlock();
  while (!heap.try_write()) std::this_thread::yield();
}

TEST_F(TryWrite, ThrowsAfterAFailedWriteAndOnAReadonlyHeap) {
  EXPECT_THAT([&] { return Heap::open(directory / "heap", "readonly").try_write(); },
              fails_with(ErrorCode::readonly));
  heap.root<HashMap>("map").put("key", "value");
  disk->inject(sim::Fault::io_error);
  EXPECT_THAT([&] { heap.sync(); }, fails_with(ErrorCode::io));
  EXPECT_THAT([&] { return heap.try_write(); }, fails_with(ErrorCode::io, "no more changes"));
}

}  // namespace
}  // namespace perdure::testing
