#include "replica/storage/entry_log.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "medium/sim/memory_recorder.hpp"
#include "support/crash_states.hpp"
#include "support/errors.hpp"
#include "support/long_run.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using replica::EntryLog;
using replica::LogContents;

constexpr std::uint64_t test_segment_bytes = 64 * kib;

/// Does to a log what an engine might, and the same to a model of it.
class LogHistory {
 public:
  explicit LogHistory(std::uint64_t seed) : random_(seed) {}

  /// One commit.
  void step(EntryLog& log) {
    LogContents& model = models_.emplace_back(models_.back());
    for (std::uint64_t count = 1 + random_() % 3; count != 0; --count) {
      const std::uint64_t choice = random_() % 12;
      if (choice == 0) {
        model.vote = {model.vote.term + 1, random_() % 3};
        log.add(model.vote);
      } else if (choice <= 2 && count == 1) {
        add_snapshot(log, model, choice == 1 && random_() % 3 == 0);
      } else {
        add_entry(log, model, choice == 3);
      }
    }
    log.commit();
  }

  /// After each commit, and first the empty one.
  [[nodiscard]] const std::vector<LogContents>& models() const { return models_; }

 private:
  static std::uint64_t snapshot_index(const LogContents& model) {
    return model.snapshot ? model.snapshot->index : 0;
  }

  void add_entry(EntryLog& log, LogContents& model, bool overwrites) {
    const std::uint64_t index =
        model.next_index() - (overwrites ? random_() % (model.next_index() - snapshot_index(model)) : 0);
    model.entries.resize(index - model.first_index);
    const auto& entry = model.entries.emplace_back(replica::BasicEntry<std::string>{
        model.vote.term, 1,
        std::string(8 + random_() % (random_() % 3 == 0 ? 24'000 : 100), static_cast<char>(random_()))});
    log.add(index, {entry.term, entry.type, entry.bytes});
  }

  void add_snapshot(EntryLog& log, LogContents& model, bool is_leaders) {
    const std::uint64_t uncovered = model.next_index() - snapshot_index(model) - 1;
    if (uncovered == 0 && !is_leaders) return add_entry(log, model, false);
    const std::uint64_t index = snapshot_index(model) + 1 + random_() % (is_leaders ? 20 : uncovered);
    model.snapshot = {
        index, model.vote.term, index / 2, {{7, "127.0.0.1:7", true}, {8, "[::1]:8", false}}, 1};
    const std::uint64_t first_kept = is_leaders ? 0 : index - random_() % std::min<std::uint64_t>(index, 4);
    log.add(*model.snapshot, first_kept);
    for (; !model.entries.empty() && (is_leaders || model.first_index < first_kept); ++model.first_index) {
      model.entries.pop_front();
    }
    if (is_leaders) model.first_index = index + 1;
  }

  std::mt19937_64 random_;
  std::vector<LogContents> models_{1};
};

/// Entries that the snapshot stands for may go at any time.
LogContents needed_part(LogContents contents) {
  for (; contents.snapshot && contents.first_index <= contents.snapshot->index; ++contents.first_index) {
    contents.entries.pop_front();
  }
  return contents;
}

class EntryLogTest : public ::testing::Test {
 protected:
  void create(const std::string& options = {}) {
    log_.reset();
    std::filesystem::remove_all(path_);
    EntryLog::create(*open_medium(path_, Options::parse(options)), owner_);
  }

  LogContents open(const std::string& options = {}) {
    log_.reset();
    medium_ = open_medium(path_, Options::parse(options));
    LogContents contents;
    log_ = std::make_unique<EntryLog>(*medium_, owner_, test_segment_bytes, contents);
    return contents;
  }

  TempDir directory_{"/dev/shm"};
  std::filesystem::path path_ = directory_ / "raft";
  Uuid owner_ = Uuid::generate();
  std::unique_ptr<Medium> medium_;
  std::unique_ptr<EntryLog> log_;
};

TEST_F(EntryLogTest, ItKeepsWhatWasCommittedAndStaysSmallHoweverOftenItIsOpened) {
  for (const std::uint64_t steps_between : {1, 7, 400}) {
    create();
    open();
    LogHistory history(steps_between);
    for (std::uint64_t step = 1; step <= 400; ++step) {
      history.step(*log_);
      if (step % steps_between != 0) continue;
      if (step % 2 == 0) log_->close();
      ASSERT_EQ(needed_part(open()), needed_part(history.models().back())) << step;
    }
    // Some 2.5 MiB were written.
    EXPECT_LT(medium_->list().size(), 12U);
  }
}

TEST_F(EntryLogTest, AnEntryMayBeLargerThanARecordOrASegment) {
  create();
  open();
  // With the second, the first's batch fills its records exactly.
  for (const std::size_t size_bytes : {4 * mib, log::max_payload_bytes - 7}) {
    const std::string large(size_bytes, 'x');
    log_->add(1, {1, 1, large});
    log_->commit();
    EXPECT_TRUE(open().entries.at(0).bytes == large);
  }
}

TEST_F(EntryLogTest, DamageBeforeTheLastCommitIsAnErrorAndNoShorterLog) {
  create();
  open();
  for (std::uint64_t index = 1; index <= 3; ++index) {
    log_->add(index, {1, 1, "an entry"});
    log_->commit();
  }
  medium_->open(log::Segment::name_of(1), Access::write)
      ->write(log::Segment::first_offset + sector_bytes + 60, bytes_of('!'));
  EXPECT_THAT([&] { open(); }, fails_with(ErrorCode::damaged, "fails its checksum"));
  owner_ = Uuid::generate();
  EXPECT_THAT([&] { open(); }, fails_with(ErrorCode::damaged, "log.anchor"));
}

TEST_F(EntryLogTest, NoPowerCutLosesACommit) {
  std::uint64_t states = 0;
  for (const char* const medium : {"medium=sim", "medium=sim-dax"}) {
    const auto recorder = sim::MemoryRecorder::start();
    create(medium);
    const std::size_t first_step = recorder->trace().operations.size();
    LogHistory history(3);
    for (int step = 0; step < 45; ++step) {
      if (step % 15 == 0) open(medium);
      history.step(*log_);
      recorder->acknowledge(history.models().size() - 1);
    }
    ASSERT_EQ(medium_->open(log::Segment::name_of(1), Access::read), nullptr) << "it was never trimmed";
    const auto check = [&](std::uint64_t acknowledged) {
      const LogContents found = needed_part(open());
      const auto models = std::span(history.models()).subspan(acknowledged);
      if (found == needed_part(models[0]) || (models.size() > 1 && found == needed_part(models[1]))) return;
      throw std::runtime_error("the log is at no commit that it could be at");
    };
    sim::Trace trace = recorder->trace();
    const CrashVerdict verdict =
        judge_crash_states(trace, {is_long_run() ? 50'000U : 1000U, 1, first_step}, check);
    EXPECT_EQ(verdict.wrong, std::nullopt) << medium;
    states += verdict.states;
    // Or the check could not fail.
    std::erase_if(trace.operations, [](const sim::Operation& operation) {
      return operation.site.find("writer.cpp") != std::string::npos;
    });
    EXPECT_NE(judge_crash_states(trace, {1000, 1, first_step}, check).wrong, std::nullopt) << medium;
    log_.reset();
    medium_.reset();
  }
  EXPECT_GT(states, 1000U);
  std::cout << states << " distinct states\n";
}

}  // namespace
}  // namespace perdure::testing
