// What is saved. The scenarios in programs/ check themselves after each resume.

#include <unistd.h>

#include <csignal>

#include "heap/engines/checkpoint/delta.hpp"
#include "process/fixture.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

class AResumedProcess : public ProcessTest {
 protected:
  void pass(const Words& scenario, const Words& resume_flags = {}) {
    start_afresh();
    start(Words{"./scenarios"} + scenario);
    see_through(resume_flags);
  }

  void follow_models(int seed_count) {
    write_backing_file();
    for (int seed = 1; seed <= seed_count && !HasFailure(); ++seed) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      pass({"random_memory", std::to_string(seed)});
    }
  }
};

TEST_F(AResumedProcess, HasItsThreadsWithTheirIdsAndLocksAndNoCapability) { pass({"threads"}); }
TEST_F(AResumedProcess, HasWorkingThreadsUnderNewIds) { pass({"new_ids"}, {"--new-ids"}); }
TEST_F(AResumedProcess, HasItsGeneralAndVectorRegisters) { pass({"registers"}); }
TEST_F(AResumedProcess, HasItsRestartableSequencesAborted) { pass({"restartable_sequences"}); }
TEST_F(AResumedProcess, GoesOnWaitingAsIfNothingHadHappened) { pass({"waits"}); }
TEST_F(AResumedProcess, HasItsProtectionsAndWhatTheyHide) { pass({"protections"}); }
TEST_F(AResumedProcess, CanMoveItsBreakBothWays) { pass({"program_break"}); }
TEST_F(AResumedProcess, CanGrowItsStack) { pass({"growing_stack"}); }
TEST_F(AResumedProcess, HasItsOwnCopiesOfAFilesPages) { pass({"file_pages"}); }
TEST_F(AResumedProcess, HasItsHandlersMasksAndSignalStack) { pass({"handlers"}); }
TEST_F(AResumedProcess, HasItsPendingSignalsInOrder) { pass({"pending_signals"}); }
TEST_F(AResumedProcess, HasItsIntervalTimers) { pass({"timers"}); }
TEST_F(AResumedProcess, HasItsDirectoryMaskLimitsAndEnvironment) { pass({"surroundings"}); }
TEST_F(AResumedProcess, HasItsFilesWithTheirFlagsAndSharedOffsets) { pass({"open_files"}); }
TEST_F(AResumedProcess, HasItsPipesWithTheirContent) { pass({"pipes"}); }
TEST_F(AResumedProcess, ReadsTheClocksThroughTheVdso) { pass({"clocks"}); }

TEST_F(AResumedProcess, MayBeRoots) {
  if (::geteuid() != 0) GTEST_SKIP() << "this is not root";
  as_user_.clear();
  pass({"threads"});
}

TEST_F(AResumedProcess, PaysOnlyForWhatItUsesOfAHugeReservation) {
  pass({"reservation"});
  for (const Reported& checkpoint : report()) EXPECT_LT(checkpoint.log_bytes, mib);
}

TEST_F(AResumedProcess, HasTheMemoryOfAModelAfterRandomChanges) { follow_models(is_long_run() ? 100 : 3); }

TEST_F(AResumedProcess, HasTheMemoryOfAModelWhenPagesAreCompared) {
  options_ = "tracker=compare";
  follow_models(is_long_run() ? 100 : 2);
}

TEST_F(AResumedProcess, HasFramesThatWereDeadWithTheSameBytesBefore) {
  for (const char* const options : {"tracker=auto", "tracker=compare"}) {
    options_ = options;
    pass({"repeated_frames"});
  }
}

TEST_F(AResumedProcess, NeverSeesItsClocksGoBack) {
  // As on a machine that had been up for much longer.
  const Words later = {"unshare",  "--map-current-user", "--time",   "--monotonic",
                       "10000000", "--boottime",         "20000000", "--kill-child"};
  if (const ProcessResult probe = run_as_user(later + Words{"true"}); probe.status != 0)
    GTEST_SKIP() << probe.err;
  start({"./scenarios", "clocks"}, later);
  see_through();
}

TEST_F(AResumedProcess, IsTheProgramThatAWrapperBecame) {
  start({"sh", "-c", "echo wrapping >&2; read line; exec ./scenarios threads"});
  supervisor_->wait_for_log("wrapping");
  await_checkpoint();
  end_with(SIGKILL);
  resume();
  await_checkpoint();
  supervisor_->send("\n");
  see_through();
}

TEST_F(AResumedProcess, HasTheFramesBeyondACoroutinesStack) {
  start({"./coroutine"});
  see_through();
}

TEST_F(AResumedProcess, NeitherLosesNorDoublesALineOfItsOutputs) {
  const auto numbers_to = [](int last) {
    std::string text;
    for (int number = 1; number <= last; ++number) text += std::to_string(number) + "\n";
    return text;
  };
  write_file("appended", "older\n");
  interval_ = "24h";
  start({"./scenarios", "lines", "appended"}, {"sh", "-c", "exec \"$@\" > redirected", "sh"});
  await_gate(1);
  ASSERT_EQ(end_with(SIGTERM).status, 143);
  open_gate(1);
  resume();
  await_gate(2);
  end_with(SIGKILL);
  ASSERT_EQ(read_file("redirected"), numbers_to(200));
  open_gate(2);
  resume();
  EXPECT_EQ(await_end(), (ProcessResult{0, "", "gate 2 awaits a resume\npassed\n"}));
  EXPECT_EQ(read_file("redirected"), numbers_to(300));
  EXPECT_EQ(read_file("appended"), "older\n" + numbers_to(300));
}

class ASavedStack : public ProcessTest {
 protected:
  /// The sum of the checkpoints of one step.
  Reported take_step(int number) {
    const std::size_t first = report().size();
    supervisor_->send(" ");
    supervisor_->wait_for_log("step " + std::to_string(number));
    await_checkpoint();
    Reported sum;
    const std::vector<Reported> lines = report();
    for (const Reported& line : std::span(lines).subspan(first)) {
      sum.stack_bytes += line.stack_bytes;
      sum.stack_page_bytes += line.stack_page_bytes;
    }
    return sum;
  }

  std::string what_survives() {
    end_with(SIGKILL);
    resume();
    return supervisor_->wait().out;
  }
};

TEST_F(ASavedStack, CostsOnlyItsChangedWordsAndEndsWithTheRedZone) {
  start({"./scenarios", "sparse_stack"});
  take_step(1);
  for (int step = 2; step <= 4; ++step) {
    const Reported sum = take_step(step);
    EXPECT_EQ(sum.stack_bytes, 64 * (word_bytes + sizeof(detail::checkpoint::ChangeHeader)));
    EXPECT_GE(sum.stack_page_bytes, 64 * 4096U);
  }
  EXPECT_EQ(what_survives(), "64 in the frame, 16 in the red zone, 0 beyond");
}

TEST_F(ASavedStack, IsWholeOnRequest) {
  supervisor_.emplace(
      as_user_ + Words{"./perdure", "run", "--whole-stacks", "--dir", checkpoints_, "--report", "report",
                       "--interval", interval_, "--", "./scenarios", "sparse_stack"},
      ProcessOptions{.directory = home_.path()});
  take_step(1);
  EXPECT_EQ(what_survives(), "64 in the frame, 16 in the red zone, 1000 beyond");
}

}  // namespace
}  // namespace perdure::testing
