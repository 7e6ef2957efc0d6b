// How changes reach the log: watched memory under each tracker, marked memory, and `verify_writes`.

#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <random>
#include <thread>

#include "fixture.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {
namespace {

using ::testing::HasSubstr;

using Numbers = std::array<std::uint64_t, 4096>;

/// Why this machine cannot track with userfaultfd. Empty if it can.
std::string userfaultfd_obstacle() {
  const TempDir dir;
  return Heap::open(dir / "probe", "epoch=manual").stats().tracker_note;
}

class Watched : public HeapTest, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    const std::string obstacle = GetParam() == "userfaultfd" ? userfaultfd_obstacle() : "";
    if (!obstacle.empty()) GTEST_SKIP() << obstacle;
  }

  std::string options = "epoch=manual,tracker=" + GetParam();
};

TEST_P(Watched, ScatteredStoresNeedNoAnnotation) {
  constexpr std::size_t size_bytes = 5 * mib;
  std::string model(size_bytes, '\0');
  std::mt19937_64 random(1);
  for (int opening = 0; opening < 2; ++opening) {
    // Eager, or ThreadSanitizer would take the finished loading thread for a leak in the forked child.
    Heap heap = open_heap(options + ",recovery=eager");
    EXPECT_EQ(heap.stats().tracker, GetParam());
    char*& bytes = heap.root<char*>("bytes");
    if (bytes == nullptr) bytes = static_cast<char*>(std::memset(heap.allocate(size_bytes), 0, size_bytes));
    for (int epoch = 0; epoch < 3; ++epoch) {
      for (int store = 0; store < 500; ++store) {
        const Section section = heap.write();
        const std::size_t at = random() % size_bytes;
        model[at] = bytes[at] = static_cast<char>(random());
      }
      heap.sync();
    }
    check_durable_state([&](Heap& durable) {
      EXPECT_TRUE(std::string_view(durable.root<char*>("bytes"), size_bytes) == model);
    });
  }
}

TEST_P(Watched, AValueThatChangesBackIsStoredAgain) {
  Heap heap = open_heap(options);
  auto& numbers = heap.root<Numbers>("numbers");
  for (const std::uint64_t value : {0, 1, 0, 1}) {
    numbers[2000] = value;
    heap.sync();
    check_durable_state([&](Heap& durable) { EXPECT_EQ(durable.root<Numbers>("numbers")[2000], value); });
  }
}

TEST_P(Watched, ASystemCallCanWriteToIt) {
  using Buffer = std::array<char, 16 * kib>;
  const std::string text = "from the kernel";
  constexpr std::size_t across_pages = 8 * kib - 4;
  crash_after(options, [&](Heap& heap) {
    auto& buffer = heap.root<Buffer>("buffer");
    heap.sync();
    std::array<int, 2> pipe{};
    ASSERT_EQ(::pipe(pipe.data()), 0);
    ASSERT_EQ(::write(pipe[1], text.data(), text.size()), std::ssize(text));
    {
      const Section section = heap.write();
      ASSERT_EQ(::read(pipe[0], &buffer[across_pages], text.size()), std::ssize(text));
    }
    heap.sync();
  });
  EXPECT_EQ(&open_heap().root<Buffer>("buffer")[across_pages], text);
}

TEST_P(Watched, AWriteOutsideAnySectionBecomesDurableByItself) {
  crash_after(options + ",epoch=1ms", [](Heap& heap) {
    int& number = heap.root<int>("number");
    heap.sync();
    const std::uint64_t epoch = heap.stats().durable_epoch;
    number = 7;
    EXPECT_TRUE(eventually([&] { return heap.stats().durable_epoch > epoch; }));
  });
  EXPECT_EQ(open_heap().root<int>("number"), 7);
}

TEST_P(Watched, WritesThatRaceWithCheckpointsAreNotLost) {
  Heap heap = open_heap(options);
  auto& numbers = heap.root<Numbers>("numbers");
  std::jthread writer([&](const std::stop_token& stop) {
    for (std::size_t step = 0; !stop.stop_requested(); ++step) ++numbers[step * 67 % numbers.size()];
  });
  for (int round = 0; round < 20; ++round) heap.sync();
  writer = {};
  heap.sync();
  const Numbers expected = numbers;
  check_durable_state([&](Heap& durable) { EXPECT_TRUE(durable.root<Numbers>("numbers") == expected); });
}

TEST_P(Watched, MemoryThatChangesKindKeepsNothingStale) {
  Heap heap = open_heap(options + ",max_size=8MiB");
  char*& block = heap.root<char*>("block");
  char fill = 'a';
  for (const Memory memory : {Memory::watched, Memory::marked, Memory::watched, Memory::watched}) {
    {
      const Section section = heap.write();
      heap.deallocate(block);
      block = static_cast<char*>(heap.allocate(2 * mib, 16, memory));
      std::memset(block, 0, 2 * mib);
      std::memset(block + (fill - 'a') * (64 * kib), fill, 64 * kib);
      ++fill;
    }
    heap.sync();
    const std::string expected(block, 2 * mib);
    check_durable_state([&](Heap& durable) {
      EXPECT_TRUE(std::string_view(durable.root<char*>("block"), 2 * mib) == expected);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Trackers, Watched, ::testing::Values("userfaultfd", "compare"),
                         [](const auto& test) { return test.param; });

class TrackerChoice : public HeapTest {
 protected:
  static void store_numbers(Heap& heap) {
    auto& numbers = heap.root<Numbers>("numbers");
    heap.sync();
    numbers[1000] = 7;
    heap.sync();
  }

  /// As a container's default profile does.
  static bool forbid_userfaultfd() {
    std::array<sock_filter, 4> filter = {{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
                                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog program{filter.size(), filter.data()};
    return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
  }

  /// Leaves the process in the test's directory, which it then owns.
  void drop_privileges() const {
    constexpr uid_t nobody = 65534;
    ASSERT_EQ(::chdir(dir.path().c_str()), 0);
    if (::geteuid() != 0) return;
    ASSERT_EQ(::chown(".", nobody, nobody), 0);
    ASSERT_TRUE(::setgroups(0, nullptr) == 0 && ::setgid(nobody) == 0 && ::setuid(nobody) == 0);
  }
};

TEST_F(TrackerChoice, FallsBackToComparingWhereUserfaultfdIsForbidden) {
  if (Child([] { ::_exit(forbid_userfaultfd() ? 0 : 1); }).wait() != 0) GTEST_SKIP() << "no seccomp filters";
  Child child([&] {
    ASSERT_TRUE(forbid_userfaultfd());
    EXPECT_THAT([&] { return open_heap("tracker=userfaultfd"); },
                fails_with(ErrorCode::unsupported, "tracker=compare"));
    EXPECT_FALSE(std::filesystem::exists(path));
    Heap heap = open_heap();
    EXPECT_EQ(heap.stats().tracker, "compare");
    EXPECT_THAT(heap.stats().tracker_note, HasSubstr("userfaultfd"));
    store_numbers(heap);
    die();
  });
  EXPECT_EQ(child.wait(), killed_status);
  EXPECT_EQ(open_heap().root<Numbers>("numbers")[1000], 7U);
}

TEST_F(TrackerChoice, UserfaultfdNeedsNoPrivilege) {
  if (const std::string obstacle = userfaultfd_obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
  Child child([&] {
    drop_privileges();
    ASSERT_EQ(::prctl(PR_SET_DUMPABLE, 1), 0);  // As in a program that the user started.
    Heap heap = Heap::open(path.filename());
    EXPECT_EQ(heap.stats().tracker, "userfaultfd") << heap.stats().tracker_note;
    store_numbers(heap);
    die();
  });
  EXPECT_EQ(child.wait(), killed_status);
  EXPECT_EQ(open_heap().root<Numbers>("numbers")[1000], 7U);
}

TEST_F(TrackerChoice, ADaemonThatMayNotReadItsOwnPageMapLosesNothing) {
  Child child([&] {
    drop_privileges();
    ASSERT_EQ(::prctl(PR_SET_DUMPABLE, 0), 0);
    Heap heap = Heap::open(path.filename());
    store_numbers(heap);
    die();
  });
  EXPECT_EQ(child.wait(), killed_status);
  EXPECT_EQ(open_heap().root<Numbers>("numbers")[1000], 7U);
}

class Marked : public HeapTest {
 protected:
  static Numbers& synced_numbers(Heap& heap) {
    auto& numbers = heap.root<Numbers>("numbers", 0, Memory::marked);
    heap.sync();
    return numbers;
  }
};

TEST_F(Marked, ADeclarationLastsUntilItsSectionEndsAndNoLonger) {
  crash_after("epoch=manual", [](Heap& heap) {
    Numbers& numbers = synced_numbers(heap);
    {
      const Section outer = heap.write();
      {
        const Section inner = heap.write();
        will_write(numbers[0]);
      }
      numbers[0] = 1;
    }
    heap.sync();
    {
      const Section section = heap.write();
      numbers[0] = 2;
    }
    heap.sync();
  });
  EXPECT_EQ(open_heap().root<Numbers>("numbers")[0], 1U);
}

TEST_F(Marked, ANewBlockCountsAsDeclared) {
  using BlockPair = std::array<Numbers*, 2>;
  crash_after("epoch=manual", [](Heap& heap) {
    auto& blocks = heap.root<BlockPair>("blocks");
    {
      const Section section = heap.write();
      blocks[0] = heap.make_marked<Numbers>();
      blocks[0]->back() = 1;
    }
    heap.sync();
    blocks[1] = static_cast<Numbers*>(heap.allocate(sizeof(Numbers), alignof(Numbers), Memory::marked));
    heap.sync();
    blocks[1]->back() = 2;
    heap.sync();
  });
  Heap heap = open_heap();
  EXPECT_EQ(heap.root<BlockPair>("blocks")[0]->back(), 1U);
  EXPECT_EQ(heap.root<BlockPair>("blocks")[1]->back(), 2U);
}

TEST_F(Marked, ADeclarationOutsideASectionSurvivesACheckpointBeforeItsWrite) {
  crash_after("epoch=manual", [](Heap& heap) {
    Numbers& numbers = synced_numbers(heap);
    {
      const Section section = heap.write();
      will_write(numbers[0]);
      numbers[0] = 1;
    }
    will_write(numbers[3000]);
    heap.sync();
    numbers[3000] = 2;
    heap.sync();
  });
  Heap heap = open_heap();
  EXPECT_EQ(heap.root<Numbers>("numbers")[0], 1U);
  EXPECT_EQ(heap.root<Numbers>("numbers")[3000], 2U);
  expect_sound();
}

TEST_F(Marked, DeclaringOtherMemoryDoesNothing) {
  Heap heap = open_heap("epoch=manual");
  const auto& watched = heap.root<Numbers>("watched");
  heap.sync();
  {
    const Section section = heap.write();
    const int on_the_stack = 0;
    will_write(on_the_stack);
    will_write(nullptr, 100);
    will_write(watched);
  }
  heap.sync();
  EXPECT_EQ(heap.stats().durable_epoch, 1U);
}

using VerifyWrites = Marked;

TEST_F(VerifyWrites, ReportsAnUndeclaredByteBesideADeclaredOneAndStoresIt) {
  using Text = std::array<char, 64>;
  Heap heap = open_heap("epoch=manual,verify_writes");
  auto& text = heap.root<Text>("text", 0, Memory::marked);
  heap.sync();
  {
    const Section section = heap.write();
    will_write(text[4]);
    text[4] = 'a';
    text[5] = 'b';
  }
  EXPECT_THAT([&] { heap.sync(); }, fails_with(ErrorCode::unsafe_write, "byte 5 of a block"));
  EXPECT_EQ(heap.stats().undeclared_writes, 1U);
  heap.sync();
  check_durable_state([](Heap& durable) { EXPECT_STREQ(&durable.root<Text>("text")[4], "ab"); });
}

TEST_F(VerifyWrites, CloseReportsWhatABackgroundCheckpointFound) {
  Heap heap = open_heap("epoch=1ms,verify_writes");
  Numbers& numbers = synced_numbers(heap);
  {
    const Section section = heap.write();
    numbers[9] = 1;
  }
  EXPECT_TRUE(eventually([&] { return heap.stats().undeclared_writes == 1; }));
  EXPECT_THAT([&] { heap.close(); }, fails_with(ErrorCode::unsafe_write, "no will_write"));
}

TEST_F(VerifyWrites, ReportsThePointerOfAPlainString) {
  Heap heap = open_heap("epoch=manual,verify_writes");
  auto* const text = heap.make<std::string>("short");
  heap.sync();
  text->assign(100, 'x');
  EXPECT_THAT([&] { heap.sync(); }, fails_with(ErrorCode::unsafe_write, "leaves the heap"));
  EXPECT_EQ(heap.stats().foreign_pointers, 1U);
  heap.destroy(text);
}

TEST_F(VerifyWrites, ReportsAPointerIntoAnotherHeap) {
  Heap other = Heap::open(dir / "other.heap");
  Heap heap = open_heap("epoch=manual,verify_writes");
  heap.root<int*>("pointer") = &other.root<int>("number");
  EXPECT_THAT([&] { heap.sync(); }, fails_with(ErrorCode::unsafe_write, "another heap"));
}

TEST_F(VerifyWrites, RaisesNoFalseAlarm) {
  struct LockedCount {
    mutex lock;
    std::uint64_t count = 0;
  };
  using Index = std::map<int, string, std::less<>, allocator<std::pair<const int, string>>>;
  for (int opening = 0; opening < 2; ++opening) {
    Heap heap = open_heap("epoch=5ms,verify_writes");
    Map& map = heap.root<Map>("map");
    auto& guarded = heap.root<LockedCount>("guarded", 0, Memory::marked);
    auto& index = heap.root<Index>("index");
    auto& texts = heap.root<Vector<string>>("texts");
    run_threads(3, [&](int thread) {
      std::mt19937 random(opening * 3 + thread);
      for (int step = 0; step < 600; ++step) {
        const std::string key = std::string(random() % 20, 'k') + std::to_string(random() % 50);
        if (random() % 3 == 0) {
          map.erase(key);
        } else {
          map.put(key, std::string(random() % 100, 'v'));
        }
        const std::lock_guard lock(guarded.lock);
        const Section section = heap.write();
        will_write(guarded.count);
        ++guarded.count;
        index[step % 50].assign(random() % 100, 'i');
        index.erase(static_cast<int>(random() % 50));
        texts.emplace_back(key);
      }
    });
    EXPECT_NO_THROW(heap.compact());
    EXPECT_NO_THROW(heap.close());
  }
}

}  // namespace
}  // namespace perdure::testing
