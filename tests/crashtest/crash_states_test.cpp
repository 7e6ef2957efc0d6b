// The states that the simulator derives from a trace. A sector is shown as its first byte, or '.' for zeros.

#include <random>
#include <set>

#include "crashtest/disk_model.hpp"
#include "crashtest/explorer.hpp"
#include "crashtest/selector.hpp"
#include "medium/medium.hpp"
#include "medium/sim/memory_recorder.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using crashtest::Cut;
using ::testing::Contains;
using ::testing::IsSupersetOf;
using ::testing::UnorderedElementsAre;

std::string sketch(const sim::DirectorySnapshot& directory) {
  if (!directory) return "absent";
  std::string text;
  for (const auto& [name, file] : *directory) {
    std::string sectors(divide_up(file.size_bytes, sector_bytes), '.');
    for (const auto& [offset, bytes] : file.extents) {
      for (std::size_t at = 0; at < bytes.size(); at += sector_bytes) {
        sectors.at((offset + at) / sector_bytes) = static_cast<char>(bytes[at]);
      }
    }
    text.append(text.empty() ? "" : " ").append(name).append("=").append(sectors);
  }
  return text;
}

void write_sectors(File& file, std::size_t first, std::string_view letters) {
  std::string bytes;
  for (const char letter : letters) bytes.append(sector_bytes, letter);
  file.write(first * sector_bytes, std::as_bytes(std::span(bytes)));
}

/// Starts with a durable file `f` that holds the sectors "ab".
class CrashStates : public ::testing::Test {
 protected:
  CrashStates() {
    write_sectors(*open_medium(path, {})->open_or_create("f"), 0, "ab");
    reopen();
  }

  void reopen() {
    medium = open_medium(path, options);
    file = medium->open("f", Access::write);
  }

  /// What a cut can leave now.
  [[nodiscard]] std::vector<std::string> states(std::uint64_t max_cuts = 1000) const {
    const sim::Trace trace = recorder->trace();
    std::vector<std::string> found;
    crashtest::explore(trace, {max_cuts, 1, trace.operations.size()}, [&](const Cut& cut) {
      found.push_back(sketch(cut.state.at(path)));
      return true;
    });
    return found;
  }

  TempDir dir;
  std::filesystem::path path = std::filesystem::canonical(dir.path()) / "heap";
  const Options options = Options::parse("medium=sim");
  std::shared_ptr<sim::MemoryRecorder> recorder = sim::MemoryRecorder::start();
  std::unique_ptr<Medium> medium;
  std::unique_ptr<File> file;
};

TEST_F(CrashStates, AnySubsetOfUnsyncedSectorsSurvives) {
  write_sectors(*file, 0, "XY");
  EXPECT_THAT(states(), UnorderedElementsAre("f=ab", "f=Xb", "f=aY", "f=XY"));
  file->sync();
  EXPECT_THAT(states(), UnorderedElementsAre("f=XY"));
}

TEST_F(CrashStates, SectorHoldsAnyOfItsVersions) {
  write_sectors(*file, 1, "1");
  file->zero(sector_bytes, sector_bytes);
  write_sectors(*file, 1, "2");
  EXPECT_THAT(states(), UnorderedElementsAre("f=ab", "f=a1", "f=a.", "f=a2"));
}

TEST_F(CrashStates, LengthCanSurviveWithoutItsData) {
  write_sectors(*file, 2, "c");
  EXPECT_THAT(states(), UnorderedElementsAre("f=ab", "f=ab.", "f=abc"));
}

TEST_F(CrashStates, UnsyncedTruncationCanBringOldDataBack) {
  file->resize(sector_bytes);
  file->resize(3 * sector_bytes);
  EXPECT_THAT(states(), UnorderedElementsAre("f=ab", "f=a.", "f=a", "f=ab.", "f=a.."));
  file->sync();
  EXPECT_THAT(states(), UnorderedElementsAre("f=a.."));
}

TEST_F(CrashStates, SyncOfAFileCoversNeitherItsNameNorOtherFiles) {
  const auto other = medium->open_or_create("g");
  write_sectors(*other, 0, "g");
  write_sectors(*file, 0, "X");
  other->sync();
  EXPECT_THAT(states(), UnorderedElementsAre("f=ab", "f=Xb", "f=ab g=g", "f=Xb g=g"));
}

TEST_F(CrashStates, RenameCanOvertakeTheData) {
  write_sectors(*medium->open_or_create("new"), 0, "n");
  medium->rename("new", "f");
  EXPECT_THAT(states(),
              UnorderedElementsAre("f=ab", "f=ab new=", "f=ab new=.", "f=ab new=n", "f=", "f=.", "f=n"));
  medium->sync();
  EXPECT_THAT(states(), UnorderedElementsAre("f=", "f=.", "f=n"));
}

TEST_F(CrashStates, ChangesOfNameSurviveInAnyOrder) {
  ASSERT_NE(medium->open_or_create("g"), nullptr);
  medium->remove("f");
  EXPECT_THAT(states(), UnorderedElementsAre("f=ab", "f=ab g=", "", "g="));
}

TEST_F(CrashStates, RenamedFileIsNeverLostToANewOneOfItsOldName) {
  medium->rename("f", "old");
  ASSERT_NE(medium->open_or_create("f"), nullptr);
  EXPECT_THAT(states(), UnorderedElementsAre("f=ab", "old=ab", "f= old=ab"));
}

TEST_F(CrashStates, NewDirectoryNeedsItsParentSynced) {
  path.replace_filename("other");
  medium = open_medium(path, options);
  ASSERT_NE(medium->open_or_create("f"), nullptr);
  medium->sync();
  EXPECT_THAT(states(), UnorderedElementsAre("absent", "f="));
  medium->sync_parent();
  EXPECT_THAT(states(), UnorderedElementsAre("f="));
}

TEST_F(CrashStates, AfterAFailedSyncOnlyWritingAgainHelps) {
  write_sectors(*file, 0, "XY");
  recorder->inject(sim::Fault::io_error);
  EXPECT_THROW(file->sync(), Error);
  reopen();
  file->sync();
  EXPECT_THAT(states(), UnorderedElementsAre("f=ab", "f=Xb", "f=aY", "f=XY"));
  write_sectors(*file, 0, "X");
  file->sync();
  EXPECT_THAT(states(), UnorderedElementsAre("f=Xb", "f=XY"));
}

TEST_F(CrashStates, WhatAnEarlierOpenLeftUnsyncedCanStillBeLost) {
  write_sectors(*file, 0, "X");
  reopen();
  write_sectors(*file, 1, "Y");
  EXPECT_THAT(states(), UnorderedElementsAre("f=ab", "f=Xb", "f=aY", "f=XY"));
}

TEST_F(CrashStates, OperationsThatAKilledProcessDidNotRecordCountAsUnsynced) {
  const auto other = medium->open_or_create("g");
  write_sectors(*other, 0, "g");
  other->sync();
  medium->sync();
  const auto unrecorded = open_medium(path, {});
  write_sectors(*unrecorded->open("f", Access::write), 0, "X");
  unrecorded->rename("g", "h");
  reopen();
  EXPECT_THAT(states(), UnorderedElementsAre("f=ab g=g", "f=Xb g=g", "f=ab h=g", "f=Xb h=g"));
}

TEST_F(CrashStates, SampleIsSeededDistinctAndHoldsTheTellingStates) {
  file->resize(20 * sector_bytes);
  file->zero(0, 2 * sector_bytes);
  file->sync();
  write_sectors(*file, 0, std::string(20, 'x'));
  const std::vector<std::string> sample = states(400);
  EXPECT_EQ(std::set(sample.begin(), sample.end()).size(), 400U);
  EXPECT_EQ(states(400), sample);
  EXPECT_THAT(sample,
              IsSupersetOf({"f=....................", "f=xxxxxxxxxxxxxxxxxxxx", "f=xxxxxxxxxx..........",
                            "f=..........xxxxxxxxxx", "f=xxxxxxxxxx.xxxxxxxxx", "f=..........x........."}));
}

TEST_F(CrashStates, StateIsVisitedAgainOnceMoreIsPromised) {
  write_sectors(*file, 0, "X");
  medium->sync();
  medium->sync();
  recorder->acknowledge(1);
  std::vector<std::string> visits;
  const auto result = crashtest::explore(recorder->trace(), {100}, [&](const Cut& cut) {
    visits.push_back(sketch(cut.state.at(path)) + std::to_string(cut.acknowledged));
    return true;
  });
  EXPECT_THAT(visits, ::testing::ElementsAre("f=ab0", "f=Xb0", "f=ab1", "f=Xb1"));
  EXPECT_EQ(result.distinct_states, 2U);
  EXPECT_TRUE(result.is_exhaustive);
}

TEST_F(CrashStates, SmallBudgetIsKeptAndReachesTheEnd) {
  for (char letter = 'A'; letter <= 'Z'; ++letter) {
    write_sectors(*file, 0, std::string(2, letter));
    file->sync();
  }
  std::vector<std::string> visits;
  const auto result = crashtest::explore(recorder->trace(), {5}, [&](const Cut& cut) {
    visits.push_back(sketch(cut.state.at(path)));
    return true;
  });
  EXPECT_EQ(visits.size(), 5U);
  EXPECT_THAT(visits, Contains("f=ZZ"));
  EXPECT_FALSE(result.is_exhaustive);
}

void change_something(Medium& medium, std::mt19937& random, std::size_t max_bytes) {
  const std::string name(1, static_cast<char>('f' + random() % 3));
  const auto file = medium.open_or_create(name);
  const std::uint64_t offset = random() % max_bytes;
  const std::vector<std::byte> bytes(1 + random() % max_bytes, static_cast<std::byte>(random() % 4));
  const std::vector<std::function<void()>> changes = {[&] { file->write(offset, bytes); },
                                                      [&] { file->write(offset, bytes); },
                                                      [&] { file->zero(offset, bytes.size()); },
                                                      [&] { file->resize(offset); },
                                                      [&] { file->sync(); },
                                                      [&] { medium.sync(); },
                                                      [&] { medium.rename(name, "g"); },
                                                      [&] { medium.remove(name); }};
  changes[random() % changes.size()]();
}

TEST_F(CrashStates, LosingNothingLeavesWhatTheRealDirectoryHolds) {
  std::mt19937 random(1);
  std::map<std::size_t, sim::DirectorySnapshot> real;
  for (int turn = 0; turn < 300; ++turn) {
    change_something(*medium, random, 3000);
    real[recorder->trace().operations.size()] = sim::read_snapshot(path);
  }
  const sim::Trace trace = recorder->trace();
  crashtest::DiskModel model(trace);
  for (const auto& [step, snapshot] : real) {
    model.advance_to(step);
    crashtest::Selection newest;
    for (const crashtest::Choice& choice : model.choices()) newest.push_back(choice.newest());
    ASSERT_EQ(model.after_cut(newest).at(path), snapshot) << "at step " << step;
  }
}

TEST_F(CrashStates, CuttingOnlyBeforeSyncsMissesNoStateOfAnyStep) {
  std::mt19937 random(2);
  for (int turn = 0; turn < 16; ++turn) change_something(*medium, random, 600);
  const sim::Trace trace = recorder->trace();
  std::set<std::uint64_t> at_any_step;
  crashtest::DiskModel model(trace);
  for (std::size_t step = 0; step <= trace.operations.size(); ++step) {
    model.advance_to(step);
    crashtest::Selector selector(model.choices(), 1'000'000, 0);
    ASSERT_TRUE(selector.is_exhaustive());
    while (const auto selection = selector.next()) {
      at_any_step.insert(crashtest::fingerprint(model.after_cut(*selection)));
    }
  }
  const auto result = crashtest::explore(trace, {1'000'000}, [](const Cut& /*cut*/) { return true; });
  EXPECT_GT(at_any_step.size(), 20U);
  EXPECT_EQ(result.distinct_states, at_any_step.size());
  EXPECT_TRUE(result.is_exhaustive);
}

}  // namespace
}  // namespace perdure::testing
