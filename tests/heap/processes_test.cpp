// One writer, its readers, its forked children and its copies.

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <thread>

#include "fixture.hpp"

namespace perdure::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;
namespace fs = std::filesystem;

using SecondWriter = HeapTest;
using Fork = HeapTest;
using Readers = HeapTest;
using Copies = HeapTest;
using Manners = HeapTest;

TEST_F(SecondWriter, IsToldWhichProcessHoldsTheHeapUntilThatIsKilled) {
  SharedNumber has_opened;
  Child holder([&] {
    const Heap heap = open_heap();
    has_opened.set(1);
    wait_to_be_killed();
  });
  ASSERT_TRUE(has_opened.reaches(1));
  const auto is_refused = fails_with(ErrorCode::locked, "process " + std::to_string(holder.id()) + ".");
  EXPECT_THAT([&] { return open_heap(); }, is_refused);
  EXPECT_THAT([&] { return open_heap("lock_wait=20ms"); }, is_refused);
  ASSERT_EQ(holder.kill(), killed_status);
  EXPECT_NO_THROW(open_heap().close());
}

TEST_F(SecondWriter, IsRefusedInTheSameProcessEvenAfterAReaderHasClosed) {
  const Heap heap = open_heap();
  open_heap("readonly").close();
  EXPECT_THAT([&] { return open_heap(); }, fails_with(ErrorCode::locked, "this one"));
}

TEST_F(SecondWriter, WithLockWaitGetsAllThatTheFirstWrote) {
  SharedNumber has_opened;
  Child holder([&] {
    Heap heap = open_heap();
    has_opened.set(1);
    std::this_thread::sleep_for(50ms);
    heap.root<int>("number") = 7;
  });
  ASSERT_TRUE(has_opened.reaches(1));
  EXPECT_EQ(open_heap("lock_wait=60s").root<int>("number"), 7);
  EXPECT_EQ(holder.wait(), 0);
}

TEST_F(SecondWriter, ProcessesThatRaceToCreateAHeapTakeTurns) {
  const auto count = [&] { ++open_heap("lock_wait=60s").root<int>("count"); };
  Child first(count);
  Child second(count);
  Child third(count);
  EXPECT_EQ(first.wait() | second.wait() | third.wait(), 0);
  EXPECT_EQ(open_heap().root<int>("count"), 3);
}

TEST_F(SecondWriter, FindsNoStaleLockWhileAKilledWritersChildLivesOn) {
  enum : std::uint64_t { orphan_runs = 1, heap_reopened, orphan_saw_it };
  SharedNumber stage;
  crash_after("", [&](Heap&) {
    if (::fork() == 0) {
      stage.set(orphan_runs);
      if (stage.reaches(heap_reopened)) stage.set(orphan_saw_it);
      ::_exit(0);
    }
    EXPECT_TRUE(stage.reaches(orphan_runs));
  });
  EXPECT_NO_THROW(open_heap().close());
  stage.set(heap_reopened);
  EXPECT_TRUE(stage.reaches(orphan_saw_it));
}

TEST_F(Fork, CallsFailInTheChild) {
  Heap heap = open_heap();
  Map& map = heap.root<Map>("map");
  allocator<int> numbers(heap);
  Child child([&] {
    const auto is_refused = fails_with(ErrorCode::forked);
    EXPECT_THAT([&] { return heap.write(); }, is_refused);
    EXPECT_THAT([&] { heap.sync(); }, is_refused);
    EXPECT_THAT([&] { heap.root<int>("number"); }, is_refused);
    EXPECT_THAT([&] { map.put("key", "value"); }, is_refused);
    EXPECT_THAT([&] { return map.get("key"); }, is_refused);
    EXPECT_THAT([&] { return numbers.allocate(1); }, is_refused);
    EXPECT_THAT([&] { return open_heap(); }, fails_with(ErrorCode::locked));
    EXPECT_THAT([&] { heap.close(); }, is_refused);
  });
  EXPECT_EQ(child.wait(), 0);
}

TEST_F(Fork, HeapPointersFaultInTheChild) {
  Heap heap = open_heap();
  int& number = heap.root<int>("number");
  Child child([&] {
    const rlimit no_core_file{0, 0};
    ::setrlimit(RLIMIT_CORE, &no_core_file);
    std::signal(SIGSEGV, SIG_DFL);  // Sanitizers install a handler.
    static_cast<volatile int&>(number) = 1;
  });
  EXPECT_EQ(child.wait(), 128 + SIGSEGV);
  EXPECT_EQ(number, 0);
}

std::ptrdiff_t count_descriptors() { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); }

TEST_F(Fork, TheChildKeepsNoDescriptor) {
  const std::ptrdiff_t before = count_descriptors();
  Heap heap = open_heap("epoch=manual");
  heap.root<int>("number") = 1;
  heap.compact();
  ASSERT_GT(count_descriptors(), before);
  EXPECT_EQ(Child([&] { EXPECT_EQ(count_descriptors(), before); }).wait(), 0);
  // NOLINTNEXTLINE(bugprone-command-processor): that is what is tested
  EXPECT_EQ(std::system("! ls -l /proc/self/fd/ | grep -E 'app.heap|userfaultfd|pagemap'"), 0);
}

TEST_F(Fork, TheParentIsUnharmedHoweverItsChildrenEnd) {
  std::optional<Heap> heap = open_heap("epoch=1ms");
  int& number = heap->root<int>("number");
  const auto expect_parent_works = [&] {
    {
      const Section section = heap->write();
      ++number;
    }
    heap->sync();
    const int expected = number;
    check_durable_state([&](Heap& durable) { EXPECT_EQ(durable.root<int>("number"), expected); });
    EXPECT_THAT([&] { return open_heap(); }, fails_with(ErrorCode::locked));
  };
  EXPECT_EQ(Child([&] { heap.reset(); }).wait(), 0);
  expect_parent_works();
  EXPECT_EQ(Child([] { die(); }).wait(), killed_status);
  expect_parent_works();
  {
    std::optional<Section> section(heap->write());
    Child child([&] {
      section.reset();
      heap.reset();
    });
    EXPECT_EQ(child.wait(), 0);
    // NOLINTNEXTLINE(bugprone-command-processor): that is what is tested
    EXPECT_EQ(std::system("true"), 0);
  }
  expect_parent_works();
}

/// A map whose whole content follows from the number of steps that made it. It spans several chunks.
struct SteppedMap {
  static constexpr std::uint64_t key_count = 128;

  static std::string value_at(std::uint64_t step) {
    std::string value = std::to_string(step);
    value.resize(40 * kib, static_cast<char>('a' + step % 26));
    return value;
  }

  static void take_step(Heap& heap, std::uint64_t step) {
    const Section section = heap.write();
    heap.root<Map>("map").put(std::to_string(step % key_count), value_at(step));
    heap.root<Map>("map").put("last step", std::to_string(step));
  }

  static std::uint64_t last_step(Heap& heap) { return std::stoull(*heap.root<Map>("map").get("last step")); }

  static void expect_state(Heap& heap, std::uint64_t last) {
    for (std::uint64_t step = last + 1 - key_count; step <= last; ++step) {
      ASSERT_TRUE(heap.root<Map>("map").get(std::to_string(step % key_count)) == value_at(step)) << step;
    }
  }
};

TEST_F(Readers, EachSeesOneDurableEpochBesideAWriterThatKeepsFolding) {
  SharedNumber synced_step;
  SharedNumber folds;
  Child writer([&] {
    Heap heap = open_heap("epoch=manual,fold_at=128KiB");
    for (std::uint64_t step = 1;; ++step) {
      SteppedMap::take_step(heap, step);
      if (step < SteppedMap::key_count) continue;
      heap.sync();
      synced_step.set(step);
      folds.set(heap.stats().folds);
      std::this_thread::sleep_for(500us);
    }
  });
  ASSERT_TRUE(synced_step.reaches(SteppedMap::key_count));
  run_threads(2, [&](int) {
    for (int round = 0; round < 5; ++round) {
      EXPECT_TRUE(folds.reaches(folds.get() + 1));
      const std::uint64_t least_step = synced_step.get();
      Heap reader = open_heap("readonly");
      const std::uint64_t step = SteppedMap::last_step(reader);
      EXPECT_GE(step, least_step);
      EXPECT_EQ(reader.stats().durable_epoch, step + 1 - SteppedMap::key_count);
      EXPECT_TRUE(synced_step.reaches(step + 10));
      SteppedMap::expect_state(reader, step);
    }
  });
  expect_sound();
  EXPECT_EQ(writer.kill(), killed_status);
}

TEST_F(Readers, KeepTheirEpochThroughACompaction) {
  Heap heap = open_heap("epoch=manual");
  for (std::uint64_t step = 1; step <= SteppedMap::key_count; ++step) SteppedMap::take_step(heap, step);
  heap.compact();
  Heap reader = open_heap("readonly");
  heap.destroy_root<Map>("map");
  heap.compact();
  SteppedMap::expect_state(reader, SteppedMap::key_count);
}

TEST_F(Readers, OneThatWasKilledDoesNotHoldUpFolding) {
  Heap heap = open_heap("epoch=manual");
  heap.root<Map>("map").put("key", "old");
  heap.sync();
  Child reader([&] {
    // Killed while it copies, and so while it has its epoch pinned.
    open_heap("readonly,recovery=eager").backup(dir / "copy", [](std::uint64_t, std::uint64_t) { die(); });
  });
  ASSERT_EQ(reader.wait(), killed_status);
  heap.root<Map>("map").put("key", "new");
  heap.compact();
  EXPECT_EQ(heap.stats().log_bytes, 0U);
}

TEST_F(Readers, RefuseChangesAndChangeNoFileEvenAfterACrash) {
  crash_after("epoch=manual", [](Heap& heap) {
    heap.root<Map>("map").put("key", "value");
    heap.root<int>("number") = 7;
    heap.sync();
  });
  const Files before = read_files(path);
  Heap reader = open_heap("readonly");
  Map& map = reader.root<Map>("map");
  const auto is_refused = fails_with(ErrorCode::readonly, "readonly");
  EXPECT_THAT([&] { return reader.write(); }, is_refused);
  EXPECT_THAT([&] { map.put("key", "other"); }, is_refused);
  EXPECT_THAT([&] { map.erase("key"); }, is_refused);
  EXPECT_THAT([&] { return reader.allocate(8); }, is_refused);
  EXPECT_THAT([&] { reader.rename_root("map", "other"); }, is_refused);
  EXPECT_THAT([&] { reader.destroy_root<int>("number"); }, is_refused);
  EXPECT_THAT([&] { reader.compact(); }, is_refused);
  EXPECT_THAT([&] { reader.root<int>("absent"); }, fails_with(ErrorCode::not_found, "absent"));
  EXPECT_EQ(map.get("key"), "value");
  EXPECT_EQ(reader.root<int>("number")++, 7);
  reader.sync();
  reader.close();
  expect_sound();
  EXPECT_THAT(changed_files(path, before), IsEmpty());
}

TEST_F(Readers, CreateNoHeap) {
  for (const char* const options : {"readonly", "create=off"}) {
    EXPECT_THAT([&] { return open_heap(options); }, fails_with(ErrorCode::not_found, path));
  }
  EXPECT_THAT([&] { Heap::verify(path); }, fails_with(ErrorCode::not_found, path));
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(Copies, OfContainersOpenBesideTheOriginal) {
  open_heap().root<Map>("map").put("key", "original");
  fs::copy(path, dir / "copy");
  Heap heap = open_heap();
  Heap copy = Heap::open(dir / "copy");
  EXPECT_TRUE(copy.stats().relocatable);
  EXPECT_NE(copy.stats().address, heap.stats().address);
  EXPECT_EQ(copy.root<Map>("map").get("key"), "original");
  copy.root<Map>("map").put("key", "copy");
  EXPECT_EQ(heap.root<Map>("map").get("key"), "original");

  // Plain pointers tie the copy to the address that it has now.
  int* const number = copy.root<int*>("number") = copy.make<int>(7);
  copy.close();
  heap.close();
  copy = Heap::open(dir / "copy");
  EXPECT_TRUE(copy.contains(number));
  EXPECT_EQ(copy.root<int*>("number"), number);
  EXPECT_EQ(copy.root<Map>("map").get("key"), "copy");
}

TEST_F(Copies, WithPlainPointersExplainTheAddress) {
  Heap heap = open_heap();
  heap.root<Vector<int>>("numbers").push_back(7);
  EXPECT_FALSE(heap.stats().relocatable);
  heap.backup(dir / "copy");
  const auto open_copy = [&] { return Heap::open(dir / "copy"); };
  EXPECT_THAT(open_copy, fails_with(ErrorCode::address_in_use, "plain pointers"));
  EXPECT_THAT(open_copy, fails_with(ErrorCode::address_in_use, path.string() + " is open there"));

  Options elsewhere;
  elsewhere.address = heap.stats().address + gib;
  heap.close();
  EXPECT_THAT([&] { return Heap::open(path, elsewhere); },
              fails_with(ErrorCode::address_in_use, "cannot move"));
  EXPECT_EQ(open_copy().root<Vector<int>>("numbers").at(0), 7);
}

void use_every_part(Heap& heap, const fs::path& backup) {
  heap.root<Map>("map").put("key", "value");
  heap.root<int>("number") = 1;
  heap.sync();
  ++heap.root<int>("number");
  heap.compact();
  heap.backup(backup);
}

TEST_F(Manners, FilesArePrivateToTheirOwnerWhateverTheUmask) {
  const mode_t usual_mask = ::umask(0);
  Heap heap = open_heap();
  use_every_part(heap, dir / "copy");
  ::umask(usual_mask);
  for (const auto& entry : fs::recursive_directory_iterator(dir.path())) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry.path();
  }
}

TEST_F(Manners, NoSignalHandlerIsInstalledAndNothingIsPrinted) {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (int number = 1; number < NSIG; ++number) {
      struct sigaction action{};
      ::sigaction(number, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  for (const std::string tracker : {"auto", "compare"}) {
    ::testing::internal::CaptureStdout();
    ::testing::internal::CaptureStderr();
    Heap heap = open_heap("tracker=" + tracker);
    use_every_part(heap, dir / tracker);
    const auto during = handlers();
    heap.close();
    EXPECT_EQ(::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr(), "");
    EXPECT_EQ(during, before);
  }
}

TEST_F(Manners, ClosingLeavesNoDescriptorOpen) {
  const std::ptrdiff_t before = count_descriptors();
  Heap heap = open_heap();
  use_every_part(heap, dir / "copy");
  heap.close();
  EXPECT_EQ(count_descriptors(), before);
}

TEST_F(Manners, ChangingDirectoryDoesNotLoseAHeapOpenedByARelativePath) {
  Child child([&] {
    fs::current_path(dir.path());
    Heap heap = Heap::open(path.filename());
    fs::create_directory("elsewhere");
    fs::current_path("elsewhere");
    use_every_part(heap, "copy");
  });
  EXPECT_EQ(child.wait(), 0);
  EXPECT_EQ(open_heap().root<int>("number"), 2);
  EXPECT_EQ(Heap::open(dir / "elsewhere/copy").root<int>("number"), 2);
}

}  // namespace
}  // namespace perdure::testing
