// What programs keep in a heap: standard containers, `perdure::mutex` and `perdure::ptr`.

#include <array>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <unordered_map>

#include "fixture.hpp"
#include "support/process.hpp"

namespace perdure::testing {
namespace {

using StandardContainers = HeapTest;
using Mutex = HeapTest;
using Ptr = HeapTest;

template <class Key, class Value>
using Ordered = std::map<Key, Value, std::less<>, allocator<std::pair<const Key, Value>>>;
template <class Key, class Value>
using Hashed =
    std::unordered_map<Key, Value, std::hash<Key>, std::equal_to<>, allocator<std::pair<const Key, Value>>>;

struct Library {
  int entry_count = 0;
  Ordered<int, Vector<string>> shelves;
  Hashed<string, Ordered<int, string>> titles;
};

/// Some fit inside a string, and some do not.
std::string title_of(int entry) { return std::string(entry % 40, 't') + std::to_string(entry); }

void add_entries(Heap& heap, int count) {
  auto& library = heap.root<Library>("library");
  for (int added = 0; added < count; ++added) {
    const Section section = heap.write();
    const int entry = library.entry_count++;
    library.shelves[entry % 7].emplace_back(title_of(entry));
    library.titles[string(title_of(entry))][entry] = title_of(entry + 1);
  }
}

void expect_entries(Heap& heap, int count) {
  const auto& library = heap.root<Library>("library");
  ASSERT_EQ(library.entry_count, count);
  ASSERT_EQ(std::ssize(library.titles), count);
  for (int entry = 0; entry < count; ++entry) {
    const string& shelved = library.shelves.at(entry % 7).at(entry / 7);
    const string& next = library.titles.at(shelved).at(entry);
    ASSERT_EQ(std::string_view(shelved), title_of(entry));
    ASSERT_EQ(std::string_view(next), title_of(entry + 1));
    ASSERT_TRUE(heap.contains(shelved.data()) && heap.contains(next.data()));
  }
}

// The test runs again as a new program, which shares no address with this one but the heaps'.
TEST_F(StandardContainers, NestedOnesInTwoHeapsWorkInANewProcessImage) {
  constexpr const char* directory_variable = "PERDURE_TEST_HEAPS";
  const auto visit_heaps = [](const std::filesystem::path& directory, int visits_so_far) {
    Heap first = Heap::open(directory / "first");
    Heap second = Heap::open(directory / "second");
    expect_entries(first, 100 * visits_so_far);
    expect_entries(second, 150 * visits_so_far);
    add_entries(first, 100);
    add_entries(second, 150);
  };
  if (const char* const directory = std::getenv(directory_variable)) return visit_heaps(directory, 1);

  visit_heaps(dir.path(), 0);
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  const ProcessResult result =
      run_process({std::filesystem::read_symlink("/proc/self/exe"),
                   std::string("--gtest_filter=") + test.test_suite_name() + "." + test.name()},
                  {.environment = {std::string(directory_variable) + "=" + dir.path().string()}});
  ASSERT_EQ(result.status, 0) << result;
  visit_heaps(dir.path(), 2);
}

TEST_F(StandardContainers, SurviveACrashAndFreeAllTheirMemory) {
  crash_after("epoch=manual", [](Heap& heap) {
    add_entries(heap, 200);
    heap.sync();
    add_entries(heap, 200);
  });
  Heap heap = open_heap();
  expect_entries(heap, 200);
  EXPECT_TRUE(heap.destroy_root<Library>("library"));
  EXPECT_EQ(heap.stats().allocated_bytes, 0U);
}

TEST_F(StandardContainers, ADefaultAllocatorBindsToItsHeapThenToTheSectionsElseThrows) {
  Heap heap = open_heap();
  Heap other = Heap::open(dir / "other.heap");
  EXPECT_THAT([] { return allocator<int>(); }, fails_with(ErrorCode::misuse, "no open section"));
  void* const place = heap.allocate(sizeof(allocator<int>));
  const Section outer = other.write();
  EXPECT_TRUE(*new (place) allocator<int>() == allocator<int>(heap));
  {
    const Section inner = heap.write();
    EXPECT_TRUE(allocator<int>() == allocator<int>(heap));
  }
  EXPECT_TRUE(allocator<int>() == allocator<int>(other));
}

TEST_F(StandardContainers, StayInTheirHeapWhenCopiedOrMoved) {
  Heap heap = open_heap();
  Heap other = Heap::open(dir / "other.heap");
  EXPECT_FALSE(allocator<int>(heap) == allocator<int>(other));
  EXPECT_TRUE(allocator<int>(heap) == allocator<char>(heap));

  const std::string text(100, 'x');
  auto& source = other.root<Vector<string>>("source");
  source.emplace_back(text);
  auto& copied = heap.root<Vector<string>>("copied");
  auto& moved = heap.root<Vector<string>>("moved");
  auto& appended = heap.root<Vector<string>>("appended");
  auto* const constructed = heap.make<Vector<string>>(source);
  copied = source;
  appended.push_back(source[0]);
  moved = std::move(source);
  other.close();
  for (const Vector<string>* const texts : {constructed, &copied, &appended, &moved}) {
    ASSERT_TRUE(heap.contains(texts->data()) && heap.contains(texts->at(0).data()));
    EXPECT_EQ(std::string_view(texts->at(0)), text);
  }
}

TEST_F(StandardContainers, CannotGrowInAReadonlyHeap) {
  open_heap().root<Vector<int>>("numbers").push_back(1);
  Heap heap = open_heap("readonly");
  auto& numbers = heap.root<Vector<int>>("numbers");
  EXPECT_THAT([&] { numbers.reserve(100); }, fails_with(ErrorCode::readonly));
  EXPECT_THAT(numbers, ::testing::ElementsAre(1));
}

struct Guarded {
  mutex lock;
  int count = 0;
};

/// Gets the mutex into the heap's files while it is held.
void store_held(Heap& heap, Guarded& guarded) {
  ASSERT_TRUE(guarded.lock.try_lock());
  {
    const Section section = heap.write();
    will_write(guarded);
    ++guarded.count;
  }
  heap.sync();
}

TEST_F(Mutex, ExcludesInsideAHeapAndOutside) {
  Heap heap = open_heap("epoch=1ms");
  Guarded outside;
  for (Guarded* const guarded : {&heap.root<Guarded>("guarded"), &outside}) {
    run_threads(4, [&](int) {
      for (int step = 0; step < 500; ++step) {
        const std::lock_guard lock(guarded->lock);
        const int seen = guarded->count;
        if (step % 50 == 0) ::sched_yield();
        guarded->count = seen + 1;
      }
    });
    EXPECT_EQ(guarded->count, 2000);
    const std::lock_guard lock(guarded->lock);
    run_threads(1, [&](int) { EXPECT_FALSE(guarded->lock.try_lock()); });
  }
}

TEST_F(Mutex, IsFreeAfterEveryRestart) {
  const auto hold_both = [](Heap& heap) {
    store_held(heap, heap.root<Guarded>("watched"));
    store_held(heap, heap.root<Guarded>("marked", 0, Memory::marked));
  };
  for (int round = 0; round < 2; ++round) {
    crash_after("", hold_both);
    Heap heap = open_heap();
    hold_both(heap);
  }
  Heap reader = open_heap("readonly");
  const std::lock_guard lock(reader.root<Guarded>("marked").lock);
  EXPECT_EQ(reader.root<Guarded>("marked").count, 4);
}

TEST_F(Mutex, IsFreeInABackupAndForAReader) {
  Heap heap = open_heap();
  store_held(heap, heap.root<Guarded>("guarded"));
  heap.backup(dir / "copy");
  check_durable_state([](Heap& reader) { EXPECT_TRUE(reader.root<Guarded>("guarded").lock.try_lock()); });
  heap.close();
  Heap copy = Heap::open(dir / "copy");
  EXPECT_EQ(copy.root<Guarded>("guarded").count, 1);
  EXPECT_TRUE(copy.root<Guarded>("guarded").lock.try_lock());
}

struct Link {
  ptr<Link> next;
  int value = 0;
};

TEST_F(Ptr, IsNullWhenZeroedAndCanPointAtItself) {
  Link link;
  std::memset(static_cast<void*>(&link), 0, sizeof link);
  EXPECT_FALSE(link.next);
  EXPECT_EQ(link.next.get(), nullptr);
  link.next = &link;
  EXPECT_TRUE(link.next);
  EXPECT_EQ(link.next.get(), &link);
  link.next = nullptr;
  EXPECT_FALSE(link.next);
}

TEST_F(Ptr, ACopyKeepsTheTarget) {
  Link target{nullptr, 7};
  const ptr<Link> original = &target;
  const ptr<const Link> converted = original;
  std::array<ptr<Link>, 2> copies = {original, nullptr};
  copies[1] = copies[0];
  EXPECT_TRUE(copies[1] == original);
  EXPECT_EQ(converted->value, 7);
  EXPECT_EQ(&*copies[1], &target);
}

TEST_F(Ptr, MovesWithTheMemoryAroundIt) {
  std::array<Link, 2> here;
  here[0].next = &here[1];
  here[1].next = here.data();
  std::array<Link, 2> there;
  std::memcpy(static_cast<void*>(&there), static_cast<const void*>(&here), sizeof here);
  EXPECT_EQ(there[0].next.get(), &there[1]);
  EXPECT_EQ(there[1].next.get(), there.data());
}

TEST_F(Ptr, LinksBlocksAcrossARestart) {
  crash_after("", [](Heap& heap) {
    auto& head = heap.root<ptr<Link>>("head");
    for (int value = 1; value <= 3; ++value) {
      const Section section = heap.write();
      head = heap.make<Link>(head, value);
    }
    heap.sync();
  });
  Heap heap = open_heap();
  std::vector<int> values;
  for (ptr<Link> link = heap.root<ptr<Link>>("head"); link; link = link->next) values.push_back(link->value);
  EXPECT_THAT(values, ::testing::ElementsAre(3, 2, 1));
}

}  // namespace
}  // namespace perdure::testing
