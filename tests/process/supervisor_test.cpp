// What passes through the command, and what it does about things that it cannot save.

#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <random>
#include <thread>

#include "base/bytes.hpp"
#include "process/fixture.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class TheSupervisor : public ProcessTest {
 protected:
  static Words as_job() { return {"./scenarios", "own_group"}; }

  [[nodiscard]] char state_of(pid_t process) const {
    const std::string stat = read_file("/proc/" + std::to_string(process) + "/stat");
    return stat.at(stat.rfind(')') + 2);
  }

  /// `check` meets a program at its first gate: a new one, and then a resumed one.
  void before_and_after_resume(const Words& program, const std::function<void()>& check) {
    start(program, as_job());
    await_gate(1);
    await_checkpoint();
    check();
    if (supervisor_->id() > 0) end_with(SIGKILL);
    resume({}, as_job());
    await_checkpoint();
    check();
  }

  void expect_to_go_on_from_first_gate() {
    open_gate(1);
    open_gate(2);
    resume();
    EXPECT_EQ(await_end(), (ProcessResult{0, "", "gate 2 awaits a resume\npassed\n"}));
  }
};

TEST_F(TheSupervisor, PassesOnTheStreamsAndTheExitStatus) {
  start({"sh", "-c",
         "read a; echo \"out $a\"; echo \"err $a\" >&2; read b; echo \"$a $b\"; echo end >&2; exit 7"});
  supervisor_->send("one\n");
  supervisor_->wait_for_log("err one");
  await_checkpoint();
  EXPECT_EQ(end_with(SIGKILL).out, "out one\n");
  resume();
  supervisor_->send("two\n");
  const ProcessResult result = await_end();
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.out, "one two\n");
  EXPECT_THAT(result.err, HasSubstr("end\n"));
}

TEST_F(TheSupervisor, DiesOfTheSignalThatKilledTheProgram) {
  before_and_after_resume({"./scenarios", "two_gates"}, [&] {
    ASSERT_NE(program_id(), 0);
    ::kill(program_id(), SIGUSR1);
    await("its end", [&] { return supervisor_->has_exited(); });
    siginfo_t end{};
    ASSERT_EQ(::waitid(P_PID, static_cast<id_t>(supervisor_->id()), &end, WEXITED | WNOWAIT), 0);
    EXPECT_EQ(end.si_code, CLD_KILLED);
    EXPECT_EQ(await_end().status, 128 + SIGUSR1);
  });
}

TEST_F(TheSupervisor, EndsWheneverAProgramWithManyThreadsIsKilled) {
  interval_ = "1ms";
  leave_at_first_gate({"./scenarios", "threads"});
  std::minstd_rand random(1);
  for (int round = 0; round < (is_long_run() ? 3000 : 60); ++round) {
    resume();
    await("a child", [&] { return program_id() != 0; });
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 10'000));
    const pid_t program = program_id();
    ASSERT_NE(program, 0) << supervisor_->err();
    ::kill(program, SIGKILL);
    const ProcessResult life = await_end();
    ASSERT_TRUE(is_end_of_killed_program(life)) << life;
  }
  open_gate(1);
  resume();
  EXPECT_EQ(await_end(), (ProcessResult{0, "", "passed\n"}));
}

TEST_F(TheSupervisor, PassesSignalsOnOnce) {
  before_and_after_resume({"./scenarios", "catch_signals"}, [&] {
    std::string expected = supervisor_->err();
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH, SIGRTMIN}) {
      supervisor_->send_signal(number);
      expected += supervisor_->wait_for_log("caught " + std::to_string(number) + ".") + "\n";
    }
    await_checkpoint();
    EXPECT_EQ(supervisor_->err(), expected);
  });
}

TEST_F(TheSupervisor, SleepsAndWakesWithTheProgram) {
  before_and_after_resume({"./scenarios", "two_gates"}, [&] {
    // A shell signals the whole job, and `kill` may name one process.
    for (const pid_t target : {supervisor_->id(), -supervisor_->id()}) {
      ::kill(target, SIGTSTP);
      await("its stop", [&] { return state_of(supervisor_->id()) == 'T'; });
      EXPECT_EQ(state_of(program_id()), 't');
      ::kill(target, SIGCONT);
      await("the program to go on", [&] { return state_of(program_id()) != 't'; });
      await_checkpoint();
    }
  });
  open_gate(1);
  open_gate(2);
  EXPECT_EQ(await_end().status, 0);
}

TEST_F(TheSupervisor, CheckpointsAndStopsOnSigtermWhichTheProgramNeverSees) {
  for (const int whole_group : {1, -1}) {
    start_afresh();
    for (int life = 0; life < 3; ++life) {
      // At first, only the signal can bring a checkpoint at the gate.
      interval_ = life == 0 ? "24h" : "1ms";
      life == 0 ? start({"./scenarios", "catch_signals"}, as_job()) : resume({}, as_job());
      life == 0 ? await_gate(1) : await_checkpoint();
      ::kill(whole_group * supervisor_->id(), SIGTERM);
      const ProcessResult stopped = await_end();
      EXPECT_EQ(stopped.status, 143);
      EXPECT_THAT(stopped.err, HasSubstr("stopped at a checkpoint. Go on with: perdure resume"));
      EXPECT_THAT(stopped.err, Not(HasSubstr("caught")));
    }
    open_gate(1);
    resume();
    EXPECT_EQ(await_end(), (ProcessResult{0, "", "passed\n"}));
  }
}

TEST_F(TheSupervisor, DoesNotRunAFinishedProgramAgain) {
  const Words program = {"sh", "-c", "echo ran >> runs; exit 3"};
  start(program);
  EXPECT_EQ(await_end(), (ProcessResult{3, "", ""}));
  for (const bool resumes : {true, false}) {
    resumes ? resume() : start(program);
    const ProcessResult again = await_end();
    EXPECT_EQ(again.status, 3);
    EXPECT_THAT(again.err, HasSubstr("has finished, with status 3, and does not run again"));
  }
  EXPECT_EQ(read_file("runs"), "ran\n");
}

TEST_F(TheSupervisor, KeepsASecondOneOutOfItsDirectory) {
  start({"./scenarios", "two_gates"});
  await_gate(1);
  const ProcessResult second = run_as_user({"./perdure", "resume", checkpoints_});
  EXPECT_EQ(second.status, 2);
  EXPECT_THAT(second.err, HasSubstr("is in use: its program is running"));
  await_checkpoint();
  end_with(SIGKILL);
  expect_to_go_on_from_first_gate();
}

TEST_F(TheSupervisor, NamesEachObstacleAndKeepsTheLastCheckpointUntilItHasGone) {
  for (const auto& [kind, name] : {std::pair{"socket", "a socket (descriptor "},
                                   {"child", "a child process"},
                                   {"device", "a device (/dev/"},
                                   {"shared_memory", "shared memory (anonymous)"},
                                   {"removed_file", "a file that has been removed ("},
                                   {"lock", "a lock on a file ("},
                                   {"timer", "a POSIX timer"},
                                   {"epoll", "an object of the kernel's (anon_inode:[eventpoll]"}}) {
    SCOPED_TRACE(kind);
    const std::string message = std::string("no checkpoint while the program has ") + name;
    start_afresh();
    start({"./scenarios", "obstacle", kind});
    await_gate(1);
    await_checkpoint();
    open_gate(1);
    supervisor_->wait_for_log(message);
    await_gate(2);
    end_with(SIGKILL);

    resume();
    supervisor_->wait_for_log(message);
    await_gate(2);
    open_gate(2);
    await_gate(3);
    await_checkpoint();
    EXPECT_THAT(end_with(SIGKILL).err, Not(HasSubstr("gate 1")));
    open_gate(3);
    resume();
    EXPECT_EQ(await_end(), (ProcessResult{0, "", "passed\n"}));
  }
}

TEST_F(TheSupervisor, TakesNoCheckpointWhileInputIsArrivingThroughAPipe) {
  start({"./scenarios", "late_input"});
  await_gate(1);
  await_checkpoint();
  supervisor_->send("first");
  supervisor_->wait_for_log("input that is still arriving through a pipe (descriptor 0)");
  end_with(SIGKILL);
  resume();
  supervisor_->send("again");
  supervisor_->wait_for_log("input that is still arriving");
  open_gate(1);
  await_gate(2);
  await_checkpoint();
  end_with(SIGKILL);
  open_gate(2);
  resume({}, {"sh", "-c", "exec \"$@\" < /dev/null", "sh"});
  const ProcessResult refused = await_end();
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("partway through a stream on descriptor 0"));
  resume();
  const ProcessResult last = await_end();
  EXPECT_EQ(last.status, 0) << last;
  EXPECT_EQ(last.out, "again");
}

TEST_F(TheSupervisor, NamesAMainThreadThatHasEndedBeforeTheOthers) {
  start({"./scenarios", "early_main_exit"});
  supervisor_->wait_for_log("no checkpoint while the program has a main thread that has ended");
  open_gate(1);
  EXPECT_EQ(await_end().status, 5);
}

TEST_F(TheSupervisor, LetsAKilledRunsChildEndBeforeItTakesTheOutputBack) {
  write_file("child.sh",
             "echo waiting >&2; until [ -e gate-1 ] || [ ! -e child.sh ]; do sleep 0.01; done; echo once");
  interval_ = "24h";
  start({"sh", "-c", "sh child.sh; echo end"}, {"sh", "-c", "exec \"$@\" >> output", "sh"});
  supervisor_->wait_for_log("waiting");
  end_with(SIGKILL);
  resume();
  // One that did not wait would by now have started a second child.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  open_gate(1);
  EXPECT_EQ(await_end().status, 0);
  EXPECT_EQ(read_file("output"), "once\nend\n");
}

TEST_F(TheSupervisor, SaysSoIfSigtermMeetsAnObstacle) {
  leave_at_first_gate({"./scenarios", "obstacle", "socket"});
  open_gate(1);
  resume();
  await_gate(2);
  const ProcessResult stopped = end_with(SIGTERM);
  EXPECT_EQ(stopped.status, 143);
  EXPECT_THAT(stopped.err, HasSubstr("only an earlier checkpoint is kept"));
  resume();
  await_gate(2);
}

TEST_F(TheSupervisor, KeepsTheLastCheckpointWhenAWriteFails) {
  start({"./scenarios", "two_gates"});
  await_gate(1);
  await_checkpoint();
  ASSERT_EQ(run_as_user({"prlimit", "--fsize=8192", "--pid", std::to_string(supervisor_->id())}).status, 0);
  EXPECT_THAT(supervisor_->wait_for_log("no more checkpoints"), HasSubstr("File too large"));
  open_gate(1);
  await_gate(2);
  end_with(SIGKILL);
  expect_to_go_on_from_first_gate();
}

TEST_F(TheSupervisor, UsesBoundedSpaceHoweverMuchItHasWritten) {
  const std::uint64_t limit_bytes = 4 * mib;
  options_ = "fold_at=256KiB";
  interval_ = "1ms";
  start({"./scenarios", "churn"});
  std::uint64_t largest_bytes = 0;
  for (std::uint64_t written_bytes = 0; written_bytes < 5 * limit_bytes;) {
    for (int count = 0; count < 4; ++count) await_checkpoint();
    std::uint64_t used_bytes = 0;
    for (const auto& file : std::filesystem::directory_iterator(checkpoints_)) {
      if (struct stat status{}; ::stat(file.path().c_str(), &status) == 0)
        used_bytes += 512 * status.st_blocks;
    }
    largest_bytes = std::max(largest_bytes, used_bytes);
    written_bytes = 0;
    for (const Reported& checkpoint : report()) written_bytes += checkpoint.log_bytes;
  }
  EXPECT_LT(largest_bytes, limit_bytes);
  see_through();
}

}  // namespace
}  // namespace perdure::testing
