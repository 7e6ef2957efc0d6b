#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "medium/sim/memory_recorder.hpp"
#include "stream/fixture.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using namespace std::chrono_literals;
using Readers = StoreFixture;

TEST_F(Readers, AFollowerMissesNoVersionHoweverFewAreKept) {
  Store writer = open("keep=1");
  Store reader = open("readonly");
  EXPECT_EQ(reader.wait(0, 0ms), (StoreEvent{Kind::timeout, 0}));
  advance(writer, 6, large_bytes);
  for (std::int64_t version = 1; version <= 6; ++version) {
    ASSERT_EQ(reader.wait(version - 1), (StoreEvent{Kind::version, version}));
    EXPECT_TRUE(holds(reader, "a", version, filled(large_bytes, version)));
  }
  EXPECT_THAT([&] { return reader.view("a", 5); }, fails_with(ErrorCode::collected));
  reader.release();
  advance(writer, 8, large_bytes);
  writer.close();
  EXPECT_EQ(files_in(rank_path_).size(), 1);
  EXPECT_EQ(reader.wait(6), (StoreEvent{Kind::version, 8}));
  EXPECT_EQ(reader.wait(8), (StoreEvent{Kind::finished, 8}));
}

TEST_F(Readers, AnIdleReaderHoldsOnlyTheVersionThatItLastSaw) {
  Store writer = open("keep=1");
  advance(writer, 2, large_bytes);
  Store reader = open("readonly");
  advance(writer, 7, large_bytes);
  EXPECT_TRUE(holds(reader, "a", 2, filled(large_bytes, 2)));
  EXPECT_THAT([&] { return reader.view("a", 3); }, fails_with(ErrorCode::collected));
  EXPECT_EQ(files_in(rank_path_).size(), 3);
}

TEST_F(Readers, BesideABusyWriterEveryVersionIsWholeOrCollected) {
  for (const char* options : {"keep=1", "keep=1,delta,stage=1m,medium=dax-emulated"}) {
    fs::remove_all(path_);
    Store writer = open(options);
    auto writing = std::async(std::launch::async, [&] {
      advance(writer, 40, large_bytes);
      writer.close();
    });
    Store reader = open("readonly");
    int read_versions = 0;
    for (StoreStatus status; status.writer == WriterState::running;) {
      status = reader.status();
      if (status.durable == 0) continue;
      try {
        ASSERT_TRUE(holds(reader, "a", status.durable, filled(large_bytes, status.durable)));
        ++read_versions;
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), ErrorCode::collected) << error.what();
      }
    }
    writing.get();
    EXPECT_GT(read_versions, 0);
  }
}

TEST_F(Readers, ASleepingReaderLearnsOfAVersionAndThenOfTheWritersDeath) {
  const pid_t child = ::fork();
  if (child == 0) {
    Store writer = open();
    std::this_thread::sleep_for(100ms);
    writer.snapshot();
    std::this_thread::sleep_for(100ms);
    ::raise(SIGKILL);
  }
  Store reader = open("readonly,lock_wait=60s");
  EXPECT_EQ(reader.wait(0), (StoreEvent{Kind::version, 1}));
  EXPECT_EQ(reader.wait(1), (StoreEvent{Kind::died, 1}));
  ::waitpid(child, nullptr, 0);
  Store writer = open();
  EXPECT_EQ(reader.status().writer, WriterState::running);
}

TEST_F(Readers, AWaitSleepsAndDoesNotPoll) {
  const Store writer = open();
  Store reader = open("readonly");
  const auto sleeps = [] {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  // A new watcher first makes sure that it has not just missed a death.
  EXPECT_EQ(reader.wait(0, 2200ms).kind, Kind::timeout);
  const long before = sleeps();
  EXPECT_EQ(reader.wait(0, 500ms).kind, Kind::timeout);
  EXPECT_LE(sleeps() - before, 3);
}

TEST_F(Readers, SeeNoVersionWhoseCommitFailed) {
  const auto recorder = sim::MemoryRecorder::start();
  Store writer = open("medium=sim");
  advance(writer, 1, 100);
  const std::uint64_t before = recorder->attempts();
  advance(writer, 2, 100);
  // The last three steps are the sync of the anchor's first copy, and the write and sync of its second.
  recorder->inject(sim::Fault::io_error, recorder->attempts() - before - 3);
  EXPECT_THAT([&] { writer.snapshot(); }, fails_with(ErrorCode::io, "stream.anchor: cannot sync"));
  EXPECT_EQ(open("readonly").latest(), 2);
}

TEST_F(Readers, AreToldWhenTheirDirectoryHasBeenRemoved) {
  open().snapshot();
  Store reader = open("readonly");
  fs::remove_all(rank_path_);
  EXPECT_THAT([&] { reader.wait(1); }, fails_with(ErrorCode::io, "was removed while it was open"));
}

// On a disk, where the page cache and direct writes have to agree.
TEST_F(Readers, SeeWhatWasWrittenPastThePageCacheIntoAFileThatTheyAreReading) {
  const TempDir disk;
  Store writer = Store::open(disk.path(), 0, "segment=12m");
  Store reader = Store::open(disk.path(), 0, "readonly");
  constexpr std::size_t size_bytes = 3 * mib + 4321;
  auto writing = std::async(std::launch::async, [&] {
    advance(writer, 24, size_bytes);
    writer.close();
  });
  for (StoreEvent event = reader.wait(0); event.kind == Kind::version; event = reader.wait(event.version)) {
    ASSERT_TRUE(holds(reader, "a", event.version, filled(size_bytes, event.version)));
  }
  writing.get();
  EXPECT_EQ(reader.latest(), 24);
}

TEST_F(Readers, AnotherThreadCanEndAWait) {
  const Store writer = open();
  Store reader = open("readonly");
  auto waiting = std::async(std::launch::async, [&] { return reader.wait(0); });
  reader.interrupt();
  EXPECT_EQ(waiting.get().kind, Kind::timeout);
}

TEST_F(Readers, AWriterThatAnExceptionEndsHasDied) {
  EXPECT_THROW(
      {
        const Store writer = open();
        throw std::runtime_error("diverged");
      },
      std::runtime_error);
  EXPECT_EQ(open("readonly").wait(0).kind, Kind::died);
}

}  // namespace
}  // namespace perdure::testing
