#include <rapidcheck.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <latch>
#include <mutex>
#include <random>
#include <thread>

#include "base/threads.hpp"
#include "fixture.hpp"

namespace perdure::testing {
namespace {

using Allocator = HeapTest;
using FullHeap = HeapTest;

/// The blocks that a test holds. Each is stamped at both ends.
class Blocks {
 public:
  /// False if the block overlaps another.
  bool add(void* block, std::size_t size_bytes) {
    auto* const start = static_cast<char*>(block);
    const auto next = sizes_.lower_bound(start);
    if (next != sizes_.end() && next->first < start + size_bytes) return false;
    if (next != sizes_.begin() && std::prev(next)->first + std::prev(next)->second > start) return false;
    start[0] = start[size_bytes - 1] = stamp_of(size_bytes);
    sizes_.emplace(start, size_bytes);
    return true;
  }

  void* take(std::size_t index) {
    return sizes_.extract(std::next(sizes_.begin(), static_cast<std::ptrdiff_t>(index))).key();
  }

  [[nodiscard]] std::size_t count() const { return sizes_.size(); }

  [[nodiscard]] bool are_intact() const {
    return std::ranges::all_of(sizes_, [](const auto& block) {
      const auto [start, size_bytes] = block;
      return start[0] == stamp_of(size_bytes) && start[size_bytes - 1] == stamp_of(size_bytes);
    });
  }

 private:
  static char stamp_of(std::size_t size_bytes) { return static_cast<char>(size_bytes % 127 + 1); }

  std::map<char*, std::size_t> sizes_;
};

std::size_t pick_below(std::size_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, limit));
}

/// Sizes are spread evenly over their powers of two.
void allocate_or_free(Heap& heap, Blocks& blocks, std::size_t max_size_bits) {
  const Section section = heap.write();
  if (blocks.count() != 0 && pick_below(3) == 0)
    return heap.deallocate(blocks.take(pick_below(blocks.count())));
  const std::size_t size_bytes = 1 + pick_below(std::size_t{1} << pick_below(max_size_bits + 1));
  const std::size_t alignment = std::size_t{1} << pick_below(pick_below(4) == 0 ? max_size_bits - 1 : 7);
  auto* const block = static_cast<char*>(
      heap.allocate(size_bytes, alignment, pick_below(2) == 0 ? Memory::watched : Memory::marked));
  RC_ASSERT(reinterpret_cast<std::uintptr_t>(block) % alignment == 0U);
  RC_ASSERT(heap.contains(block) && heap.contains(block + size_bytes - 1));
  RC_ASSERT(blocks.add(block, size_bytes));
}

void free_all(Heap& heap, Blocks& blocks) {
  while (blocks.count() != 0) heap.deallocate(blocks.take(0));
}

std::vector<void*> fill(Heap& heap, std::size_t size_bytes, Memory memory = Memory::watched) {
  std::vector<void*> blocks;
  try {
    while (true) blocks.push_back(heap.allocate(size_bytes, 16, memory));
  } catch (const std::bad_alloc&) {
    return blocks;
  }
}

TEST_F(Allocator, BlocksAreAlignedAndNeverOverlap) {
  EXPECT_TRUE(rc::check([&] {
    Heap heap = open_heap("durability=none,huge_pages=off");
    Blocks blocks;
    for (std::size_t steps = pick_below(150); steps != 0; --steps) allocate_or_free(heap, blocks, 23);
    RC_ASSERT(blocks.are_intact());
    free_all(heap, blocks);
    RC_ASSERT(heap.stats().allocated_bytes == 0U);
  }));
}

TEST_F(Allocator, BlocksStayApartAcrossRestarts) {
  // The heap and its blocks carry over from case to case, so that it ages.
  Blocks blocks;
  Heap heap = open_heap("epoch=manual");
  const auto restart = [&] {
    heap.close();
    heap = open_heap("epoch=manual");
  };
  EXPECT_TRUE(rc::check([&] {
    if (pick_below(5) == 0) restart();
    RC_ASSERT(blocks.are_intact());
    for (std::size_t steps = pick_below(20); steps != 0; --steps) allocate_or_free(heap, blocks, 16);
  }));
  restart();
  EXPECT_EQ(Heap::verify(path).blocks, blocks.count());
  free_all(heap, blocks);
  EXPECT_EQ(heap.stats().allocated_bytes, 0U);
  heap.close();
  expect_sound();
}

TEST_F(Allocator, FreedMemoryServesAnyOtherSizeAndKind) {
  Heap heap = open_heap("durability=none,max_size=8MiB");
  EXPECT_TRUE(rc::check([&] {
    const std::size_t least_bytes = 4 * kib << pick_below(9);
    const std::size_t size_bytes = least_bytes + pick_below(least_bytes);
    const std::vector<void*> blocks =
        fill(heap, size_bytes, pick_below(2) == 0 ? Memory::watched : Memory::marked);
    for (void* const block : blocks) heap.deallocate(block);
    RC_ASSERT(blocks.size() * size_bytes >= 5 * mib / 2);
  }));
  heap.deallocate(heap.allocate(6 * mib));
}

TEST_F(Allocator, RefusesToFreeWhatIsNotAnAllocatedBlock) {
  Heap heap = open_heap("epoch=manual");
  Heap other = Heap::open(dir / "other.heap", "durability=none");
  const auto is_refused = fails_with(ErrorCode::invalid_argument, "cannot free");
  for (const std::size_t size_bytes : {std::size_t{32}, 200 * kib, 3 * mib}) {
    auto* const block = static_cast<char*>(heap.allocate(size_bytes));
    EXPECT_THAT([&] { heap.deallocate(block + 16); }, is_refused);
    EXPECT_THAT([&] { other.deallocate(block); }, is_refused);
    heap.deallocate(block);
    EXPECT_THAT([&] { heap.deallocate(block); }, is_refused);
  }
  int on_the_stack = 0;
  EXPECT_THAT([&] { heap.deallocate(&on_the_stack); }, is_refused);
  heap.deallocate(nullptr);
  EXPECT_EQ(heap.stats().allocated_bytes, 0U);
  EXPECT_THAT([&] { heap.deallocate(&heap.root<Map>("map")); }, is_refused);
  heap.close();
  expect_sound();
}

TEST_F(Allocator, ChecksSizesAndAlignments) {
  Heap heap = open_heap("durability=none");
  for (const std::size_t alignment : {std::size_t{0}, std::size_t{24}, 4 * mib}) {
    EXPECT_THAT([&] { return heap.allocate(8, alignment); },
                fails_with(ErrorCode::invalid_argument, "alignment"));
  }
  EXPECT_THROW(static_cast<void>(heap.allocate(SIZE_MAX)), std::bad_alloc);
  EXPECT_THROW(static_cast<void>(allocator<int>(heap).allocate(SIZE_MAX / 2)), std::bad_alloc);
  EXPECT_NE(heap.allocate(0), heap.allocate(0));
}

TEST_F(Allocator, AConstructorThatThrowsLeaksNothing) {
  struct Refusing {
    explicit Refusing(int /*unused*/) { throw std::runtime_error("refused"); }
  };
  Heap heap = open_heap("durability=none");
  EXPECT_THROW(static_cast<void>(heap.make<Refusing>(1)), std::runtime_error);
  EXPECT_EQ(heap.stats().allocated_bytes, 0U);
}

TEST_F(Allocator, ACrashLeaksNothingFromThreadCachesOrRetireLists) {
  using Slots = std::array<void*, 64>;
  SharedNumber epoch;
  Child writer([&] {
    Heap heap = open_heap("epoch=1ms");
    auto& slots = heap.root<Slots>("slots");
    Map& map = heap.root<Map>("map");
    std::mutex mutex;
    run_threads(3, [&](int thread) {
      for (std::mt19937 random(thread);;) {
        map.put(std::to_string(random() % 100), std::string(random() % 500, 'v'));
        map.erase(std::to_string(random() % 100));
        const std::lock_guard lock(mutex);
        const Section section = heap.write();
        void*& slot = slots[random() % slots.size()];
        heap.deallocate(std::exchange(slot, heap.allocate(random() % 2000)));
        epoch.set(heap.stats().durable_epoch);
      }
    });
  });
  ASSERT_TRUE(epoch.reaches(8));
  ASSERT_EQ(writer.kill(), killed_status);
  expect_sound();
  Heap heap = open_heap();
  for (void* const block : heap.root<Slots>("slots")) heap.deallocate(block);
  EXPECT_TRUE(heap.destroy_root<Slots>("slots"));
  EXPECT_TRUE(heap.destroy_root<Map>("map"));
  EXPECT_EQ(heap.stats().allocated_bytes, 0U);
}

TEST_F(Allocator, GrowsSparselyTo256GiBAndOpensAgain) {
  constexpr std::size_t block_size_bytes = 64 * gib;
  using Giants = std::array<char*, 4>;
  // Only the very start of what ThreadSanitizer leaves to programs has this much room after it.
  const std::string address = thread_sanitizer_is_active() ? ",address=0x550000000000" : "";
  {
    Heap heap = open_heap("epoch=manual" + address);
    for (char*& block : heap.root<Giants>("giants")) {
      block = static_cast<char*>(heap.allocate(block_size_bytes));
      block[0] = 'a';
      block[block_size_bytes - 1] = 'z';
    }
    heap.compact();
  }
  EXPECT_LE(disk_bytes(path), 32 * mib);
  Heap heap = open_heap("epoch=manual");
  EXPECT_GE(heap.stats().heap_bytes, 256 * gib);
  for (const char* const block : heap.root<Giants>("giants")) {
    EXPECT_EQ(block[0], 'a');
    EXPECT_EQ(block[block_size_bytes / 2], '\0');
    EXPECT_EQ(block[block_size_bytes - 1], 'z');
  }
}

TEST_F(FullHeap, IsUsableAfterAFree) {
  Heap heap = open_heap("max_size=8MiB");
  for (const std::size_t size_bytes : {kib, 200 * kib, 2 * mib}) {
    std::vector<void*> blocks = fill(heap, size_bytes);
    ASSERT_FALSE(blocks.empty());
    heap.sync();
    void*& middle = blocks[blocks.size() / 2];
    heap.deallocate(middle);
    middle = heap.allocate(size_bytes);
    EXPECT_THROW(static_cast<void>(heap.allocate(size_bytes)), std::bad_alloc);
    for (void* const block : blocks) heap.deallocate(block);
  }
  heap.close();
  expect_sound();
}

TEST_F(FullHeap, FindsABlockThatAnIdleThreadFreed) {
  Heap heap = open_heap("max_size=8MiB");
  std::latch has_freed(1);
  std::latch may_exit(1);
  const std::jthread other([&] {
    void* const block = heap.allocate(kib);
    fill(heap, kib);
    heap.deallocate(block);
    heap.deallocate(heap.allocate(kib));  // Now the room is in this thread's cache.
    has_freed.count_down();
    may_exit.wait();
  });
  has_freed.wait();
  EXPECT_EQ(fill(heap, kib).size(), 1U);
  may_exit.count_down();
}

TEST_F(FullHeap, ReusesForAnotherSizeWhatAnExitedThreadAllocated) {
  Heap heap = open_heap("max_size=8MiB");
  std::vector<void*> blocks;
  run_threads(1, [&](int) { blocks = fill(heap, kib); });
  for (void* const block : blocks) heap.deallocate(block);
  EXPECT_GE(fill(heap, 2 * mib).size(), 2U);
}

class FullMap : public HeapTest {
 protected:
  std::uint64_t fill_map(Map& map) const {
    try {
      while (true) map.put(std::to_string(map.size()), value);
    } catch (const std::bad_alloc&) {
      return map.size();
    }
  }

  std::string value = std::string(8 * kib, 'v');
};

TEST_F(FullMap, TakesAPutAfterAnotherThreadsErase) {
  Heap heap = open_heap("max_size=8MiB");
  Map& map = heap.root<Map>("map");
  const std::uint64_t count = fill_map(map);
  EXPECT_FALSE(map.contains(std::to_string(count)));
  std::latch has_erased(1);
  std::latch may_exit(1);
  const std::jthread other([&] {
    EXPECT_TRUE(map.erase("7"));
    has_erased.count_down();
    may_exit.wait();
  });
  has_erased.wait();
  EXPECT_NO_THROW(map.put("7", value));
  may_exit.count_down();
}

TEST_F(FullMap, GrowsOnceMaxSizeIsRaised) {
  const std::uint64_t count = fill_map(open_heap("max_size=8MiB").root<Map>("map"));
  EXPECT_EQ(open_heap().stats().max_size_bytes, 8 * mib);
  EXPECT_GT(fill_map(open_heap("max_size=12MiB").root<Map>("map")), count * 3 / 2);
  EXPECT_EQ(open_heap().stats().max_size_bytes, 12 * mib);
  EXPECT_THAT([&] { return open_heap("max_size=8MiB"); },
              fails_with(ErrorCode::invalid_argument, "already grown"));
  expect_sound();
}

}  // namespace
}  // namespace perdure::testing
