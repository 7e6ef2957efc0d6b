// What differs on the engines other than `checkpoint`.

#include <latch>

#include "medium/sim/memory_recorder.hpp"
#include "support/eventually.hpp"
#include "transactions/fixture.hpp"

namespace perdure::testing {
namespace {

using EachSection = TransactionTest;
PERDURE_INSTANTIATE(EachSection, redo_on_file, redo_on_dax, undo_on_dax, clobber_on_dax);

TEST_P(EachSection, IsDurableWhenItEndsEvenByAnException) {
  try {
    const Section section = heap().write();
    change(record().numbers[0], 1);
    throw Aborted();
  } catch (const Aborted&) {
    heap().root<Map>("map").put("key", "value");
  }
  crash_and_reopen([&] { heap().root<Map>("map").erase("key"); });
  EXPECT_EQ(record().numbers[0], 1U);
  EXPECT_EQ(heap().root<Map>("map").get("key"), "value");
}

TEST_P(EachSection, JoinedOneCommitsWithItsLastMember) {
  Record& shared = record();
  const std::uint64_t commits = heap().stats().commits;
  std::latch has_joined(1);
  std::latch host_has_left(1);
  std::jthread guest;
  {
    const Section section = heap().write();
    guest = std::jthread([&] {
      const Section joined = section.join();
      has_joined.count_down();
      change(shared.numbers[1], 2);
      host_has_left.wait();
      change(shared.next, heap().make_marked<Record>());
    });
    change(shared.numbers[0], 1);
    has_joined.wait();
  }
  EXPECT_EQ(heap().stats().commits, commits);
  host_has_left.count_down();
  heap().sync();
  EXPECT_NE(shared.next, nullptr);
  guest.join();
  crash_and_reopen();
  EXPECT_EQ(shared.numbers[0] + shared.numbers[1], 3U);
  EXPECT_NE(shared.next, nullptr);
}

using AllMarked = TransactionTest;
PERDURE_INSTANTIATE(AllMarked, redo_on_file, redo_on_dax, undo_on_dax, incll_on_dax);

TEST_P(AllMarked, RangeDeclaredOutsideASectionIsStoredByEachSync) {
  will_write(record().numbers[5]);
  heap().sync();
  record().numbers[5] = 6;
  heap().sync();
  crash_and_reopen();
  EXPECT_EQ(record().numbers[5], 6U);
}

TEST_P(AllMarked, AllMemoryIsMarkedAndTheStandardAllocatorRefuses) {
  heap().root<int>("number");
  EXPECT_EQ(heap().roots().at(0).memory, Memory::marked);
  EXPECT_THAT([&] { static_cast<void>(allocator<int>(heap()).allocate(1)); },
              fails_with(ErrorCode::unsupported, "engine=checkpoint"));
}

TEST_P(AllMarked, VerifyWritesFindsAnUndeclaredWrite) {
  reopen("verify_writes=on");
  heap().transact([&] { change(record().numbers[0], 1); });
  roll_back([&] { heap().root<Map>("map").put("key", std::string(3 * mib, 'v')); });
  heap().compact();
  EXPECT_THAT(
      [&] {
        heap().transact(Isolation::optimistic, [&] {
          change(record().numbers[0], 2);
          record().numbers[1] = 3;
        });
      },
      fails_with(ErrorCode::unsafe_write, "byte 8 of a block"));
  roll_back([&] { record().numbers[2] = 4; });
  EXPECT_THAT([&] { heap().sync(); }, fails_with(ErrorCode::unsafe_write, "byte 16 of a block"));
  EXPECT_EQ(heap().stats().undeclared_writes, 2U);
  crash_and_reopen();
  EXPECT_EQ(record().numbers[1], 3U);
}

TEST_P(AllMarked, EngineIsRecordedAndAnotherIsRefused) {
  const std::string engine = heap().stats().engine;
  heap().root<Map>("map").put("key", "value");
  close();
  EXPECT_THAT([&] { Heap::open(path, "engine=checkpoint"); },
              fails_with(ErrorCode::invalid_argument, "was created with engine=" + engine));
  Heap reader = Heap::open(path, "readonly");
  EXPECT_EQ(reader.stats().engine, engine);
  EXPECT_EQ(reader.root<Map>("map").get("key"), "value");
}

TEST_P(AllMarked, BackupHasTheSameEngineAndContent) {
  heap().root<Map>("map").put("key", "value");
  heap().backup(dir / "copy");
  heap().root<Map>("map").put("key", "later");
  EXPECT_THAT(Heap::verify(dir / "copy").problems, ::testing::IsEmpty());
  EXPECT_EQ(Heap::open(dir / "copy", options()).root<Map>("map").get("key"), "value");
}

using Redo = TransactionTest;
PERDURE_INSTANTIATE(Redo, redo_on_file, redo_on_dax);

TEST_P(Redo, ReaderBesideTheWriterSeesWhatWasSynced) {
  heap().root<Map>("map").put("key", "value");
  heap().sync();
  EXPECT_EQ(Heap::open(path, "readonly").root<Map>("map").get("key"), "value");
}

TEST_P(Redo, ReaderBesideTheWriterComesToSeeEachCommit) {
  reopen("epoch=manual");
  heap().root<Map>("map").put("key", "value");
  const auto sees_it = [&] {
    Heap reader = Heap::open(path, "readonly");
    const Map* const map = reader.find<Map>("map");
    return map != nullptr && map->contains("key");
  };
  EXPECT_TRUE(eventually(sees_it, long_pause));
}

TEST_P(Redo, LogIsFoldedAndStaysBounded) {
  reopen("fold_at=64KiB");
  auto& map = heap().root<Map>("map");
  for (int round = 0; round < 300; ++round) map.put("key", std::string(4 * kib, static_cast<char>(round)));
  EXPECT_GT(heap().stats().folds, 0U);
  EXPECT_LT(heap().stats().log_bytes, 256 * kib);
  crash_and_reopen();
  EXPECT_EQ(heap().root<Map>("map").get("key"), std::string(4 * kib, static_cast<char>(299 % 256)));
}

TEST_P(Redo, PrefaultedHeapIsFoldedAndCleared) {
  reopen("prefault=8MiB,fold_at=1MiB");
  auto& map = heap().root<Map>("map");
  for (const char fill : {'a', 'b'}) {
    map.put("key", std::string(5 * mib, fill));
    heap().compact();
  }
  crash_and_reopen();
  EXPECT_TRUE(heap().root<Map>("map").get("key") == std::string(5 * mib, 'b'));
}

using InPlace = TransactionTest;
PERDURE_INSTANTIATE(InPlace, undo_on_dax, clobber_on_dax, incll_on_dax);

TEST_P(InPlace, NeedsPersistentMemoryAndLeavesNothingBehindWithoutIt) {
  EXPECT_THAT([&] { Heap::open(dir / "other", "engine=" + heap().stats().engine); },
              fails_with(ErrorCode::invalid_argument, "medium=dax"));
  EXPECT_FALSE(std::filesystem::exists(dir / "other"));
  close();
  EXPECT_THAT([&] { Heap::open(path); }, fails_with(ErrorCode::invalid_argument, "medium=dax"));
}

TEST_P(InPlace, ReadersAndTheWriterExcludeEachOther) {
  EXPECT_THAT([&] { Heap::open(path, "readonly"); }, fails_with(ErrorCode::locked, "no reader"));
  close();
  const Heap first = Heap::open(path, "readonly");
  const Heap second = Heap::open(path, "readonly");
  EXPECT_THAT([&] { reopen(); }, fails_with(ErrorCode::locked, "open readonly"));
}

TEST_P(InPlace, ReaderSeesAnOpenTransactionTakenBack) {
  heap().root<Map>("map").put("key", "value");
  close();
  {
    std::optional<Heap> dying = Heap::open(path, options());
    const Section section = dying->write();
    dying->root<Map>("map").put("key", "a value that is never committed");
    dying.reset();
  }
  EXPECT_THAT(Heap::verify(path).problems, ::testing::IsEmpty());
  EXPECT_EQ(Heap::open(path, "readonly").root<Map>("map").get("key"), "value");
}

TEST_P(InPlace, LimitMayBeLoweredToWhatIsUsedAndNotToWhatWasPrefaulted) {
  reopen("prefault=16MiB");
  change(record().numbers[0], 1);
  reopen("max_size=8MiB");
  EXPECT_THROW(static_cast<void>(heap().allocate(6 * mib)), std::bad_alloc);
  reopen();
  EXPECT_EQ(heap().stats().max_size_bytes, 8 * mib);
}

TEST_P(InPlace, MissingOrShortFileIsDamage) {
  record();
  close();
  for (const char* const name : {"heap", "undo.0", "undo.1", "log.anchor"}) {
    const std::filesystem::path copy = dir / name;
    std::filesystem::copy(path, copy);
    std::filesystem::resize_file(copy / name, 100);
    EXPECT_THAT([&] { Heap::open(copy, options()); }, fails_with(ErrorCode::damaged, name));
    std::filesystem::remove(copy / name);
    EXPECT_THAT([&] { Heap::open(copy, options()); }, fails_with(ErrorCode::damaged, name));
  }
}

using Undo = TransactionTest;
PERDURE_INSTANTIATE(Undo, undo_on_dax);

TEST_P(Undo, TransactionThatIsOpenAcrossAnothersFailureLeavesNoTrace) {
  const auto disk = sim::MemoryRecorder::start();
  reopen("medium=sim");
  Record& shared = record();
  const auto outlast_a_failure = [&] {
    change(shared.numbers[0], 1);
    disk->inject(sim::Fault::no_space);
    in_threads(1, [&](unsigned /*index*/) {
      EXPECT_THAT([&] { heap().transact(Isolation::two_phase, [] {}); }, fails_with(ErrorCode::disk_full));
    });
    change(shared.next, static_cast<Record*>(heap().allocate(5 * kib)));
  };
  EXPECT_THAT([&] { heap().transact(Isolation::two_phase, outlast_a_failure); },
              fails_with(ErrorCode::disk_full));
  EXPECT_THAT([&] { close(); }, fails_with(ErrorCode::disk_full));
  reopen();
  EXPECT_EQ(record().numbers[0], 0U);
  EXPECT_EQ(record().next, nullptr);
}

}  // namespace
}  // namespace perdure::testing
