#include <cstdlib>
#include <fstream>
#include <thread>

#include "medium/file_text.hpp"
#include "medium/sim/memory_recorder.hpp"
#include "medium/sim/shared_recording.hpp"
#include "medium/sim/sim_medium.hpp"
#include "medium/sim/trace_codec.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;
using sim::Fault;
using Kind = sim::Operation::Kind;
using ::testing::ElementsAre;

std::vector<Kind> kinds_in(const sim::Trace& trace) {
  std::vector<Kind> kinds(trace.operations.size());
  std::ranges::transform(trace.operations, kinds.begin(), &sim::Operation::kind);
  return kinds;
}

class SimMedium : public ::testing::Test {
 protected:
  [[nodiscard]] sim::Operation last() const { return recorder->trace().operations.back(); }

  TempDir dir;
  const Options options = Options::parse("medium=sim");
  std::shared_ptr<sim::MemoryRecorder> recorder = sim::MemoryRecorder::start();
  std::unique_ptr<Medium> medium = open_medium(dir / "heap", options);
  std::unique_ptr<File> file = medium->open_or_create("a");
};

TEST_F(SimMedium, RecordsEveryChangeAndSyncInOrder) {
  file->write(0, as_bytes("abc"));
  file->zero(1, 1);
  file->resize(9);
  file->sync();
  medium->rename("a", "b");
  medium->remove("b");
  medium->sync();
  medium->sync_parent();
  EXPECT_THAT(
      kinds_in(recorder->trace()),
      ElementsAre(Kind::observe, Kind::make_directory, Kind::create, Kind::write, Kind::zero, Kind::resize,
                  Kind::sync, Kind::rename, Kind::remove, Kind::sync_directory, Kind::sync_parent));
}

TEST_F(SimMedium, SyncCarriesItsCallSiteAndWhatWasAcknowledgedBefore) {
  recorder->acknowledge(7);
  file->sync();
  EXPECT_EQ(last().site, __FILE__ ":" + std::to_string(__LINE__ - 1));
  recorder->acknowledge(8);
  EXPECT_EQ(last().acknowledged, 7U);
  EXPECT_EQ(recorder->trace().acknowledged_at_end, 8U);
}

TEST_F(SimMedium, TwoPathsToOneDirectoryAreRecordedAsOne) {
  fs::create_directory_symlink(dir / "heap", dir / "link");
  open_medium(dir / "link/", options)->sync();
  EXPECT_EQ(last().directory, fs::canonical(dir / "heap"));
}

TEST_F(SimMedium, WriterRecordsWhatItFindsButReaderDoesNot) {
  file->write(0, as_bytes("before"));
  recorder = sim::MemoryRecorder::start();
  const auto reopened = open_medium(dir / "heap", options);
  ASSERT_NE(reopened->open("a", Access::read), nullptr);
  ASSERT_NE(reopened->open("a", Access::write), nullptr);
  ASSERT_THAT(kinds_in(recorder->trace()), ElementsAre(Kind::open, Kind::observe, Kind::open));
  EXPECT_EQ(recorder->trace().operations[1].found.value().at("a").size_bytes, 6U);
}

TEST_F(SimMedium, WithNobodyRecordingItIsTheFileMedium) {
  EXPECT_TRUE(medium->explores_crashes());
  EXPECT_FALSE(open_medium(dir / "heap", {})->explores_crashes());
  file->write(0, as_bytes("plain"));
  file.reset();
  medium.reset();
  recorder.reset();
  medium = open_medium(dir / "heap", options);
  EXPECT_FALSE(medium->explores_crashes());
  EXPECT_EQ(content_of(*medium->open("a", Access::read)), "plain");
}

TEST_F(SimMedium, IoErrorStrikesOnceAndLeavesHalfTheSectorsOfAWrite) {
  recorder->inject(Fault::io_error, 1);
  file->write(0, as_bytes("."));
  EXPECT_FALSE(recorder->has_struck());
  EXPECT_THAT([&] { file->write(1, as_bytes(std::string(1200, 'a'))); },
              fails_with(ErrorCode::io, "heap/a: cannot write"));
  EXPECT_TRUE(recorder->has_struck());
  EXPECT_EQ(last().data.size(), 511U);
  file->write(file->size(), as_bytes("!"));
  EXPECT_EQ(content_of(*file), "." + std::string(511, 'a') + "!");
}

TEST_F(SimMedium, EveryKindOfOperationCanRunOutOfSpace) {
  const std::vector<std::function<void()>> operations = {[&] { file->write(0, as_bytes("x")); },
                                                         [&] { file->zero(0, 1); },
                                                         [&] { file->resize(1); },
                                                         [&] { file->sync(); },
                                                         [&] { medium->rename("a", "b"); },
                                                         [&] { medium->remove("a"); },
                                                         [&] { medium->sync(); },
                                                         [&] { medium->sync_parent(); },
                                                         [&] { std::ignore = medium->open_or_create("b"); },
                                                         [&] { open_medium(dir / "other", options); }};
  for (const auto& operation : operations) {
    recorder->inject(Fault::no_space);
    EXPECT_THAT(operation, fails_with(ErrorCode::disk_full));
  }
  EXPECT_THAT(medium->list(), ElementsAre("a"));
  EXPECT_EQ(file->size(), 0U);
  EXPECT_THAT(kinds_in(recorder->trace()),
              ElementsAre(Kind::observe, Kind::make_directory, Kind::create, Kind::failed_sync));
}

TEST_F(SimMedium, ShortWriteIsContinued) {
  recorder->inject(Fault::short_write);
  const std::string text = std::string(2000, 'a') + "end";
  file->write(0, as_bytes(text));
  EXPECT_EQ(content_of(*file), text);
  EXPECT_EQ(last().offset, sector_bytes);
}

TEST_F(SimMedium, FullDiskAllowsOverwritesButNoNewSpace) {
  file->write(0, as_bytes("first block"));
  recorder->inject(Fault::disk_full);
  file->write(100, as_bytes("same block"));
  file->resize(mib);
  file->sync();
  EXPECT_THAT([&] { file->write(0, as_bytes(std::string(mib, 'x'))); }, fails_with(ErrorCode::disk_full));
  EXPECT_EQ(content_of(*file).front(), 'x');
  EXPECT_EQ(content_of(*file).back(), '\0');
  EXPECT_THAT([&] { return medium->open_or_create("b"); }, fails_with(ErrorCode::disk_full));
  EXPECT_NE(medium->open_or_create("a"), nullptr);
  recorder->inject(Fault::none);
  file->write(mib - 1, as_bytes("y"));
  EXPECT_EQ(content_of(*file).back(), 'y');
}

TEST_F(SimMedium, KilledProcessLeavesNoFurtherMark) {
  const sim::Trace before = recorder->trace();
  recorder->inject(Fault::killed);
  EXPECT_THROW(file->write(0, as_bytes("abcd")), Error);
  EXPECT_THROW(file->sync(), Error);
  EXPECT_THROW(medium->remove("a"), Error);
  EXPECT_EQ(file->size(), 0U);
  EXPECT_EQ(recorder->trace().operations, before.operations);
}

TEST_F(SimMedium, SnapshotIsSparseAndSurvivesARoundTrip) {
  file->resize(64 * gib);
  file->write(0, as_bytes(std::string(8 * kib, '\0')));
  file->write(gib - 1, as_bytes("across"));
  medium->open_or_create("short")->write(0, as_bytes("tail"));
  const sim::DirectorySnapshot snapshot = sim::read_snapshot(dir / "heap");
  ASSERT_EQ(snapshot.value().at("a").extents.size(), 1U);
  EXPECT_EQ(snapshot->at("a").extents.at(gib - sector_bytes).size(), 2 * sector_bytes);
  sim::write_snapshot(snapshot, dir / "copy");
  EXPECT_EQ(sim::read_snapshot(dir / "copy"), snapshot);
  EXPECT_EQ(sim::read_snapshot(dir / "none"), std::nullopt);
}

TEST_F(SimMedium, OperationsSurviveEncodingAndACutIsNoticed) {
  file->write(5, as_bytes("data"));
  file->sync();
  open_medium(dir / "heap", options)->rename("a", "b");
  for (const sim::Operation& operation : recorder->trace().operations) {
    const std::vector<std::byte> bytes = sim::encode(operation);
    EXPECT_THAT(sim::decode_operations(bytes, "trace"), ElementsAre(operation));
    EXPECT_THAT([&] { sim::decode_operations(Bytes(bytes).first(bytes.size() - 1), "trace"); },
                fails_with(ErrorCode::damaged, "cut short"));
  }
}

class SharedRecording : public ::testing::Test {
 protected:
  SharedRecording() { sim::start_recording(dir.path(), {.seed = 1, .checkpointed_sections = 10}); }

  [[nodiscard]] std::unique_ptr<Medium> open() const {
    return sim::open_sim_medium(dir / "heap", {}, sim::join_recording(dir.path()));
  }

  TempDir dir;
};

TEST_F(SharedRecording, VariableRecordsAProgramThatDidNotAsk) {
  ::setenv(sim::recording_variable, dir.path().c_str(), 1);
  const auto medium = open_medium(dir / "heap", {});
  ::unsetenv(sim::recording_variable);
  medium->sync();
  EXPECT_THAT(kinds_in(sim::read_recording(dir.path())),
              ElementsAre(Kind::observe, Kind::make_directory, Kind::sync_directory));
}

TEST_F(SharedRecording, OperationsCarryTheLengthOfTheOutput) {
  const auto medium = open();
  std::ofstream output(sim::output_of_recording(dir.path()));
  output << "abc" << std::flush;
  medium->sync();
  output << "de" << std::flush;
  const sim::Trace trace = sim::read_recording(dir.path());
  EXPECT_EQ(trace.acknowledged_at(1), 0U);
  EXPECT_EQ(trace.acknowledged_at(2), 3U);
  EXPECT_EQ(trace.acknowledged_at(3), 5U);
}

TEST_F(SharedRecording, RacingRecordersKeepTheTrueOrder) {
  const auto scribble = [&](const char* letter) {
    const auto file = open()->open_or_create("a");
    for (std::uint64_t offset = 0; offset < 500; ++offset) file->write(offset, as_bytes(letter));
  };
  {
    const std::jthread other(scribble, "x");
    scribble("y");
  }
  std::string replayed(500, '?');
  const sim::Trace trace = sim::read_recording(dir.path());
  for (const sim::Operation& each : trace.operations) {
    if (each.kind == Kind::write) replayed.at(each.offset) = static_cast<char>(each.data.at(0));
  }
  EXPECT_EQ(std::ranges::count(kinds_in(trace), Kind::write), 1000);
  EXPECT_EQ(replayed, content_of(*open()->open("a", Access::read)));
}

TEST_F(SharedRecording, HalfAnOperationFromAKilledProcessIsOverwritten) {
  const auto medium = open();
  std::ofstream(dir / "trace", std::ios::app) << "half an operation";
  EXPECT_EQ(sim::read_recording(dir.path()).operations.size(), 2U);
  medium->sync();
  EXPECT_EQ(sim::read_recording(dir.path()).operations.back().kind, Kind::sync_directory);
}

TEST_F(SharedRecording, FirstSectionsAllGetACheckpointAndLaterOnesFew) {
  const auto medium = open();
  for (int section = 0; section < 10; ++section) EXPECT_TRUE(medium->wants_checkpoint());
  int later = 0;
  for (int section = 0; section < 100'000; ++section) later += medium->wants_checkpoint() ? 1 : 0;
  EXPECT_GT(later, 50);
  EXPECT_LT(later, 150);
}

TEST_F(SharedRecording, MissingOrForeignRecordingIsRefused) {
  EXPECT_THAT([&] { sim::join_recording(dir / "none"); }, fails_with(ErrorCode::io, "recording"));
  std::ofstream(dir / "trace") << std::string(100, 'x');
  EXPECT_THAT([&] { sim::join_recording(dir.path()); }, fails_with(ErrorCode::damaged, "not a trace"));
}

}  // namespace
}  // namespace perdure::testing
