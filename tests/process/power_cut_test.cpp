// Real programs under simulated and real power cuts.

#include <csignal>

#include "base/bytes.hpp"
#include "process/fixture.hpp"
#include "support/long_run.hpp"
#include "support/loop_disk.hpp"

namespace perdure::testing {
namespace {

using ::testing::HasSubstr;

using ASimulatedPowerCut = ProcessTest;

TEST_F(ASimulatedPowerCut, NeverTakesAProgramBackBeforeAReportedCheckpoint) {
  write_backing_file();
  write_file("run.sh", R"sh(
./perdure run --dir run --interval 2ms --report report --options fold_at=64KiB \
  -- ./scenarios paced_memory 1 2>&1 | cat
rm report
)sh");
  write_file("check.sh", R"sh(
before=$(cat)
after=$(./perdure resume run --interval 24h 2>&1 < /dev/null)
status=$?
echo "$after"
case $after in *"holds no "*) [ -z "$before" ]; exit ;; esac
for step in 1 2 3 4; do
  case $before in *"saved $step"*) case $after in *"made $step"*) exit 1 ;; esac ;; esac
done
case $after in *passed* | *"has finished"*) exit $status ;; esac
exit 1
)sh");
  const ProcessResult result = run_as_user({"./perdure", "crashtest", "--run", "sh run.sh", "--check",
                                            "sh check.sh", "--states", is_long_run() ? "3000" : "120"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out, HasSubstr("Passed: "));
  EXPECT_EQ(result.err, "");
  std::cout << result.out;
}

class ARealDisk : public ProcessTest {
 protected:
  void SetUp() override {
    ProcessTest::SetUp();
    if (IsSkipped()) return;
    if (const auto obstacle = disk_.create(24 * mib)) GTEST_SKIP() << *obstacle;
    as_user_.clear();
  }

  void TearDown() override { supervisor_.reset(); }

  /// The canary shows that the cut loses what nobody has synced.
  void cut_power() {
    if (supervisor_->id() > 0) {
      // Its supervisor waits for it, so that no file on the disk stays open.
      ASSERT_NE(program_id(), 0);
      ::kill(program_id(), SIGKILL);
      await_end();
    }
    write_file(disk_ / "canary", "never synced");
    disk_.cut_power();
    disk_.remount();
    EXPECT_EQ(read_file(disk_ / "canary"), "");
  }

  void cut_at_each_gate_and_the_end() {
    start({"./scenarios", "lines", disk_ / "appended"},
          {"sh", "-c", "exec \"$@\" > \"$0\"", disk_ / "redirected"});
    for (const int gate : {1, 2}) {
      await_gate(gate);
      await_checkpoint();
      cut_power();
      // It ends before another checkpoint.
      if (gate == 2) interval_ = "24h";
      open_gate(gate);
      resume();
    }
    EXPECT_EQ(await_end(), (ProcessResult{0, "", "passed\n"}));
    cut_power();
    const std::string expected = run_process({"seq", "300"}).out;
    EXPECT_EQ(read_file(disk_ / "appended"), expected);
    EXPECT_EQ(read_file(disk_ / "redirected"), expected);
    resume();
    EXPECT_THAT(await_end().err, HasSubstr("has finished"));
  }

  LoopDisk disk_;
};

// The checkpoints are elsewhere, so their syncs do nothing for the outputs.
TEST_F(ARealDisk, HasEveryLineThatACheckpointCountsOnAfterAPowerCut) { cut_at_each_gate_and_the_end(); }

TEST_F(ARealDisk, HasEveryReportedCheckpointAfterAPowerCut) {
  checkpoints_ = disk_ / "run";
  cut_at_each_gate_and_the_end();
}

TEST_F(ARealDisk, HasAFileThatWasOpenedAndClosedBetweenCheckpoints) {
  start({"sh", "-c", "cd \"$0\"; echo entered >&2; read a; echo kept > closed; echo wrote >&2; read b",
         disk_ / ""});
  supervisor_->wait_for_log("entered");
  await_checkpoint();
  supervisor_->send("\n");
  supervisor_->wait_for_log("wrote");
  await_checkpoint();
  cut_power();
  EXPECT_EQ(read_file(disk_ / "closed"), "kept\n");
}

TEST_F(ARealDisk, ThatIsFullKeepsTheLastCheckpoint) {
  checkpoints_ = disk_ / "run";
  leave_at_first_gate({"./scenarios", "churn"});
  disk_.fill(512 * kib);
  resume();
  EXPECT_THAT(supervisor_->wait_for_log("no more checkpoints"), HasSubstr("the disk is full"));
  end_with(SIGKILL);
  disk_.make_room();
  resume();
  await_checkpoint();
  open_gate(1);
  EXPECT_EQ(await_end(), (ProcessResult{0, "", "passed\n"}));
}

}  // namespace
}  // namespace perdure::testing
