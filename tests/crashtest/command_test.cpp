// `perdure crashtest`, as a user runs it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "crashtest/scratch.hpp"
#include "crashtest/shell.hpp"
#include "medium/sim/snapshot.hpp"
#include "support/eventually.hpp"
#include "support/process.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

MATCHER_P2(exits, status, text, "") {
  return arg.status == status && (status == 2 ? arg.err : arg.out).find(text) != std::string::npos;
}

class Crashtest : public ::testing::Test {
 protected:
  Crashtest() { fs::create_directory(home); }

  [[nodiscard]] ProcessOptions at_home() const {
    return {.directory = home,
            .environment = {std::string("PATH=" PERDURE_PROGRAM_DIR ":") + std::getenv("PATH")}};
  }

  [[nodiscard]] ProcessResult shell(const std::string& command) const {
    return run_process({"/bin/sh", "-c", command}, at_home());
  }

  [[nodiscard]] ProcessResult crashtest(const std::string& run, const std::string& check,
                                        const std::string& more = "--states 100") const {
    return shell("perdure crashtest --run " + crashtest::shell_quote(run) + " --check " +
                 crashtest::shell_quote(check) + " " + more);
  }

  [[nodiscard]] std::vector<std::string> files_at_home() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(home)) names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
  }

  /// Starts a crash test whose first check hangs, and ends it with a signal.
  [[nodiscard]] ProcessResult interrupt_with(int signal_number) const {
    ProcessOptions options = at_home();
    options.environment.push_back("TMPDIR=" + scratch.path().string());
    Process process(
        {std::string(PERDURE_PROGRAM_DIR) + "/perdure", "crashtest", "--run", "perdure put h new 2",
         "--check", "touch ../checking; while test -e ../checking; do sleep 0.05; done"},
        options);
    EXPECT_TRUE(eventually([&] { return fs::exists(scratch / "checking"); }));
    process.send_signal(signal_number);
    ProcessResult result = process.wait();
    fs::remove(scratch / "checking");
    return result;
  }

  crashtest::Scratch scratch;
  fs::path home = scratch / "it's a $HOME";
};

TEST_F(Crashtest, CatchesATransferSplitOverTwoSectionsWhateverTheSeed) {
  for (int seed = 1; seed <= 3; ++seed) {
    fs::remove_all(home / "bank");
    EXPECT_THAT(crashtest("bank_buggy run bank", "bank_buggy check bank",
                          "--states 50 --seed " + std::to_string(seed)),
                exits(1, "the accounts hold 375 in all, not 400"));
  }
}

TEST_F(Crashtest, PassesTheFixedTwinAndLeavesOnlyItsHeap) {
  const ProcessResult result = crashtest("bank_fixed run bank", "bank_fixed check bank", "--states 200");
  EXPECT_THAT(result, exits(0, "Passed"));
  EXPECT_THAT(result.out, ContainsRegex(" [1-9][0-9]* of them after a second cut"));
  EXPECT_EQ(result.err, "");
  EXPECT_THAT(files_at_home(), ElementsAre("bank"));
  EXPECT_THAT(shell("echo confirmed 10 | bank_fixed check bank"), exits(0, ""));
}

TEST_F(Crashtest, PassesAStoresSnapshotsAndCatchesPutsThatBelongTogether) {
  const auto test = [&](const std::string& mode, const std::string& store_and_options) {
    return crashtest("crashtest_arrays " + mode + " " + store_and_options,
                     "crashtest_arrays check " + store_and_options, "--states 60");
  };
  EXPECT_THAT(test("snapshot", "plain keep=2"), exits(0, "after a second cut"));
  EXPECT_THAT(test("snapshot", "archived delta=on,archive=copies,archive_every=2"),
              exits(0, "after a second cut"));
  EXPECT_THAT(files_at_home(), ElementsAre("archived", "copies", "plain"));
  EXPECT_THAT(test("put", "parted keep=2"), exits(1, "the arrays differ"));
}

TEST_F(Crashtest, CatchesAForgottenWillWriteOnTheUndoEngineAndPassesItsTwin) {
  const auto try_bank = [&](const std::string& twin, const std::string& more) {
    const std::string heap = twin + " engine=undo,medium=dax-emulated";
    return crashtest("bank_" + twin + " run " + heap, "bank_" + twin + " check " + heap, more);
  };
  EXPECT_THAT(try_bank("declared", "--states 150"), exits(0, "Passed"));
  for (int seed = 1; seed <= 3; ++seed) {
    fs::remove_all(home / "undeclared");
    EXPECT_THAT(try_bank("undeclared", "--states 80 --seed " + std::to_string(seed)),
                exits(1, "in all, not 400"));
  }
}

TEST_F(Crashtest, SeesTheOrderOfTwoStoresToOneLine) {
  const auto try_flag = [&](const std::string& mode) {
    return crashtest("crashtest_flag " + mode + " " + mode, "crashtest_flag check " + mode);
  };
  EXPECT_THAT(try_flag("ordered"), exits(0, "all that one cut can leave"));
  EXPECT_THAT(try_flag("swapped"), exits(1, "the flag is set without its data"));
  EXPECT_THAT(try_flag("plain"), exits(1, "the flag is set without its data"));
}

TEST_F(Crashtest, PrintedCommandReproducesTheFailureFromAnywhere) {
  const ProcessResult result = crashtest("bank_buggy run bank", "bank_buggy check 'bank' # \"$(it's\\");
  ASSERT_THAT(result, exits(1, "To reproduce:\n"));
  const std::string command = result.out.substr(result.out.rfind("    cd "));
  const sim::DirectorySnapshot before = sim::read_snapshot(home / "bank");
  for (int time = 0; time < 2; ++time) EXPECT_THAT(shell("cd /; " + command), exits(1, "375 in all"));
  EXPECT_THAT(shell("perdure crashtest --replay crashtest-failure-* --check 'perdure verify bank'"),
              exits(0, "Passed"));
  EXPECT_EQ(sim::read_snapshot(home / "bank"), before);
}

TEST_F(Crashtest, ReplaysAStateThatTheFirstReleaseKept) {
  fs::copy(KEPT_STATE_SAMPLE, home / "state", fs::copy_options::recursive);
  ASSERT_EQ(crashtest::read_text(home / "state/heap-1.path"), "/tmp/perdure-sample/h\n");
  crashtest::write_text(home / "state/heap-1.path", (home / "h").string() + "\n");
  const auto replay = [&](const std::string& check) {
    return shell("perdure crashtest --replay state --check " + crashtest::shell_quote(check));
  };
  EXPECT_THAT(replay("grep -x stored && perdure get h first | grep -x 1"), exits(0, "Passed"));
  EXPECT_EQ(replay("perdure get h second").status, 1);
}

TEST_F(Crashtest, CatchesAnAcknowledgementWithoutASync) {
  EXPECT_THAT(crashtest("crashtest_counter hasty h", "crashtest_counter check h"),
              exits(1, "last printed:\n    1\n"));
  EXPECT_THAT(crashtest("crashtest_counter careful g", "crashtest_counter check g"), exits(0, "Passed"));
}

TEST_F(Crashtest, FollowsARunAcrossProcessesAndASigkill) {
  EXPECT_THAT(crashtest("crashtest_counter doomed h; crashtest_counter careful h",
                        "tee -a told | crashtest_counter check h", "--states 200"),
              exits(0, "Passed"));
  EXPECT_THAT(crashtest::read_text(home / "told"), HasSubstr("1\n2\n3\n4\n5\n6\n"));
}

TEST_F(Crashtest, HeapThatWasThereIsTheStartAndIsKept) {
  ASSERT_THAT(shell("perdure put h old 1 && mkdir h/notes"), exits(0, ""));
  EXPECT_THAT(
      crashtest("perdure put h new 2 && echo stored",
                "perdure get h old && { ! grep stored \"$PERDURE_CRASHTEST_OUTPUT\" || perdure get h new; }"),
      exits(0, "Passed"));
  EXPECT_THAT(shell("test -d h/notes && perdure dump h"), exits(0, "new\t2\nold\t1\n"));
}

TEST_F(Crashtest, OneCutStrikesAllHeaps) {
  ASSERT_THAT(shell("perdure put a x 0 && perdure put b x 0"), exits(0, ""));
  const std::string run = "perdure put a k 1 && perdure put b k 1";
  EXPECT_THAT(crashtest(run, "perdure get a k || ! perdure get b k"), exits(0, "Passed"));
  ASSERT_THAT(shell("perdure del a k && perdure del b k"), exits(0, ""));
  EXPECT_THAT(crashtest(run, "perdure get b k || ! perdure get a k"), exits(1, "FAILED"));
}

TEST_F(Crashtest, ExplainsACheckThatNeedsTheHeapToExist) {
  EXPECT_THAT(crashtest("perdure put h k v", "perdure verify h"), exits(1, "The run was still creating"));
}

TEST_F(Crashtest, CheckThatHangsOrCrashesHasFailed) {
  EXPECT_THAT(crashtest("perdure put h k v", "sleep 600; true", "--timeout 1"),
              exits(1, "did not finish in 1 s"));
  EXPECT_THAT(crashtest("perdure put h k w", "kill -KILL $$"), exits(1, "ended by signal 9"));
}

TEST_F(Crashtest, ReportsAsJsonAndKeepsToItsBudget) {
  const ProcessResult passed =
      crashtest("bank_fixed run a", "echo >> tally; bank_fixed check a", "--states 20 --json");
  EXPECT_THAT(passed, exits(0, "\"passed\": true"));
  EXPECT_THAT(passed.out, HasSubstr("\"checks\": " + std::to_string(fs::file_size(home / "tally")) + ","));
  EXPECT_LE(fs::file_size(home / "tally"), 20U);
  EXPECT_THAT(crashtest("bank_buggy run b", "bank_buggy check b", "--json --keep .."),
              exits(1, "\"kept\": \"" + (scratch / "crashtest-failure-").string()));
}

TEST_F(Crashtest, WarnsOfACheckThatOpensNoHeap) {
  EXPECT_THAT(crashtest("perdure put h k v", "true", "--states 5").err, HasSubstr("never opened a heap"));
}

TEST_F(Crashtest, RunThatFailsOrChangesNoHeapIsAnError) {
  ASSERT_THAT(shell("perdure put h k v"), exits(0, ""));
  EXPECT_THAT(crashtest("true", "true"), exits(2, "changed no heap"));
  EXPECT_THAT(crashtest("perdure get h k", "true"), exits(2, "changed no heap"));
  EXPECT_THAT(crashtest("echo broken >&2; exit 3", "true"), exits(2, "status 3"));
  EXPECT_THAT(crashtest("no-such-program", "true"), exits(2, "no-such-program"));
  EXPECT_THAT(crashtest("perdure put h k w", "no-such-program"), exits(2, "the check could not be started"));
  EXPECT_THAT(shell("perdure get h k"), exits(0, "w"));
}

TEST_F(Crashtest, BadArgumentsAreRefusedBeforeAnythingRuns) {
  EXPECT_THAT(shell("perdure crashtest --check true"), exits(2, "either --run or --replay"));
  EXPECT_THAT(shell("perdure crashtest --run 'touch ran'"), exits(2, "--check"));
  EXPECT_THAT(shell("perdure crashtest --replay . --check true"), exits(2, "not a state"));
  EXPECT_THAT(crashtest("touch ran", " "), exits(2, "--check needs a command"));
  EXPECT_THAT(crashtest("touch ran", "true", "--states 0"), exits(2, "--states"));
  EXPECT_THAT(crashtest("touch ran", "true", "--timeout 0"), exits(2, "--timeout"));
  EXPECT_THAT(crashtest("touch ran", "true", "--keep nowhere"), exits(2, "--keep"));
  EXPECT_THAT(files_at_home(), ElementsAre());
}

TEST_F(Crashtest, InterruptionPutsTheHeapBack) {
  ASSERT_THAT(shell("perdure put h old 1"), exits(0, ""));
  EXPECT_THAT(interrupt_with(SIGTERM), exits(2, "stopped by a signal"));
  EXPECT_THAT(files_at_home(), ElementsAre("h"));
  EXPECT_THAT(shell("perdure dump h"), exits(0, "new\t2\nold\t1\n"));
}

TEST_F(Crashtest, HeapOutlivesASigkillAndTheNextRunSaysWhereItIs) {
  ASSERT_THAT(shell("perdure put h old 1"), exits(0, ""));
  EXPECT_EQ(interrupt_with(SIGKILL).status, 128 + SIGKILL);
  const ProcessResult next = crashtest("perdure put h k v", "true");
  ASSERT_THAT(next, exits(2, "h.crashtest-saved exists"));
  EXPECT_THAT(shell(next.err.substr(next.err.find("rm -rf")) + "perdure dump h"),
              exits(0, "new\t2\nold\t1\n"));
}

}  // namespace
}  // namespace perdure::testing
