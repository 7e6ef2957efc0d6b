// A resume that would go wrong is refused, and changes nothing.

#include <csignal>

#include "process/fixture.hpp"
#include "process/store/vault.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

class ARefusal : public ProcessTest {
 protected:
  void expect_error(const Words& arguments, const std::string& cause) const {
    const ProcessResult result = run_as_user(Words{"./perdure"} + arguments);
    EXPECT_EQ(result.status, 2) << result;
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_EQ(result.out, "");
  }

  /// Leaves both outputs longer than the checkpoint has them, so that a resume would cut them.
  void leave_lines() {
    interval_ = "24h";
    start({"./scenarios", "lines", "appended"}, {"sh", "-c", "exec \"$@\" > redirected", "sh"});
    await_gate(1);
    end_with(SIGTERM);
    open_gate(1);
    resume();
    await_gate(2);
    end_with(SIGKILL);
    open_gate(2);
  }

  void expect_refusal(const std::string& cause, const Words& flags = {}) const {
    const std::string outputs = read_file("appended") + read_file("redirected");
    expect_error(Words{"resume", checkpoints_} + flags, cause);
    EXPECT_EQ(read_file("appended") + read_file("redirected"), outputs);
  }

  void expect_resume(const Words& flags = {}) {
    resume(flags);
    EXPECT_EQ(await_end(), (ProcessResult{0, "", "gate 2 awaits a resume\npassed\n"}));
  }

  [[nodiscard]] std::string path_of(std::string_view name) const {
    return fs::canonical(home_.path()) / name;
  }

  void edit_host(const std::function<void(process::Host&)>& edit) const {
    {
      process::Vault vault(checkpoints_, {});
      process::Run run = *vault.found();
      edit(run.process.host);
      vault.commit(run);
      vault.close(false);
    }
    ASSERT_EQ(run_process({"chown", "-R", "--reference", memory_.path(), checkpoints_}).status, 0);
  }
};

TEST_F(ARefusal, MeetsChangedCodeEvenOfTheSameSizeAndTime) {
  leave_lines();
  for (const auto& [name, what] :
       {std::pair{"scenarios", "the executable "}, {"libprocess_gates.so", "the library "}}) {
    const std::string original = read_file(name);
    const auto time = fs::last_write_time(home_ / name);
    std::string changed = original;
    changed[changed.size() / 2] ^= 1;
    write_file(name, changed);
    fs::last_write_time(home_ / name, time);
    expect_refusal(what + path_of(name) + " has changed since the checkpoint");
    expect_refusal("Put the old one back", {"--trust-files"});
    fs::rename(home_ / name, home_ / "away");
    expect_refusal(what + path_of(name) + " cannot be found");
    fs::rename(home_ / "away", home_ / name);
    write_file(name, original);
  }
  expect_resume();
}

TEST_F(ARefusal, MeetsAChangedInputUnlessItIsTrusted) {
  write_file("input", "before");
  fs::last_write_time(home_ / "input", fs::file_time_type::clock::now() - std::chrono::hours(1));
  leave_at_first_gate({"./scenarios", "two_gates", "input"});
  open_gate(1);
  open_gate(2);
  fs::remove(home_ / "input");
  expect_refusal("the input " + path_of("input") + " cannot be found");
  expect_refusal(path_of("input"), {"--trust-files"});
  write_file("input", "after!");
  expect_refusal("the input " + path_of("input") + " has changed since the checkpoint");
  expect_resume({"--trust-files"});
}

TEST_F(ARefusal, MeetsAShortenedOrReplacedOutput) {
  leave_lines();
  for (const char* const name : {"appended", "redirected"}) {
    const std::string original = read_file(name);
    write_file(name, original.substr(0, 10));
    expect_refusal("the output " + path_of(name) + " had 292 bytes at the checkpoint, and has only 10");
    write_file(name, "");
    expect_refusal("A > on this command empties a file");
    fs::remove(home_ / name);
    write_file(name, std::string(5000, 'x'));
    expect_refusal("the output " + path_of(name) + " has changed since the checkpoint");
    write_file(name, original);
  }
  expect_resume();
}

TEST_F(ARefusal, MeetsAnotherKindOfProcessorOrKernel) {
  leave_lines();
  process::Host original;
  edit_host([&](process::Host& host) {
    original = host;
    host.features.emplace_back("avx1024");
  });
  EXPECT_THAT(original.features, ::testing::Contains("sse2"));
  expect_refusal("this processor lacks what the program may be using: avx1024");
  edit_host([&](process::Host& host) { (host = original).register_bytes += 64; });
  expect_refusal("this processor has other sets of registers");
  edit_host([&](process::Host& host) { (host = original).vdso_checksum += 1; });
  expect_refusal("the kernel's vDSO has changed");
  edit_host([&](process::Host& host) { (host = original).features.pop_back(); });
  expect_resume();
}

TEST_F(ARefusal, MeetsDamageInAnyFile) {
  leave_lines();
  const auto expect_damage_is_met = [&](const std::string& name, std::size_t offset,
                                        const std::string& cause) {
    SCOPED_TRACE(name);
    const std::string original = read_file(checkpoints_ / name);
    std::string damaged = original;
    for (std::size_t at = offset; at < damaged.size(); at += 512) damaged[at] ^= 1;
    write_file(checkpoints_ / name, damaged);
    expect_refusal(cause);
    fs::remove(checkpoints_ / name);
    expect_refusal(name.substr(0, 3));
    write_file(checkpoints_ / name, original);
  };
  int damaged_count = 0;
  for (const auto& file : std::vector(fs::directory_iterator(checkpoints_), {})) {
    const std::string name = file.path().filename();
    expect_damage_is_met(name, 30, name);
    ++damaged_count;
  }
  EXPECT_GE(damaged_count, 5);
  expect_resume();
}

TEST_F(ARefusal, MeetsADirectoryThatHoldsSomethingElse) {
  ASSERT_EQ(run_as_user({"./perdure", "put", "heap", "key", "value"}).status, 0);
  for (const char* const directory : {"heap", "."}) {
    expect_error({"run", "--dir", directory, "--", "touch", "ran"},
                 "something other than a run's checkpoints");
    expect_error({"resume", directory}, "something other than a run's checkpoints");
  }
  EXPECT_EQ(run_as_user({"./perdure", "get", "heap", "key"}).status, 0);
  expect_error({"resume", "nowhere"}, "nowhere holds no run");
  EXPECT_FALSE(fs::exists(home_ / "nowhere"));

  leave_lines();
  expect_error({"put", checkpoints_, "key", "value"}, "the checkpoints of 'perdure run', and no heap");
  expect_error({"run", "--dir", checkpoints_, "--", "touch", "ran"},
               "holds an unfinished run of ./scenarios");
  expect_resume();
  expect_error({"run", "--dir", checkpoints_, "--", "touch", "ran"}, "holds a finished run of ./scenarios");
  EXPECT_FALSE(fs::exists(home_ / "ran"));
}

TEST_F(ARefusal, MeetsAMissingProgramAndLeavesTheDirectoryUsable) {
  write_file("text", "no program");
  expect_error({"run", "--dir", checkpoints_, "--", "./absent"}, "./absent: cannot start: No such file");
  expect_error({"run", "--dir", checkpoints_, "--", "./text"}, "./text: cannot start: Permission denied");
  expect_error({"resume", checkpoints_}, "holds no checkpoint");
  start({"echo", "--dir", "words"});
  EXPECT_EQ(await_end().out, "--dir words\n");
}

TEST_F(ARefusal, MeetsBadArguments) {
  expect_error({"run", "--", "touch", "ran"}, "--dir");
  expect_error({"run", "--dir", "new"}, "name a program after --");
  expect_error({"resume"}, "DIR");
  for (const auto& [flag, value, cause] : {std::tuple{"--interval", "soon", "a time such as 100ms"},
                                           {"--interval", "10us", "from 1ms to 24h"},
                                           {"--interval", "25h", "from 1ms to 24h"},
                                           {"--options", "colour=red", "colour"},
                                           {"--options", "engine=redo", "no engine"},
                                           {"--report", "nowhere/report", "nowhere/report"}}) {
    expect_error({"run", "--dir", "new", flag, value, "--", "touch", "ran"}, cause);
  }
  EXPECT_FALSE(fs::exists(home_ / "ran") || fs::exists(home_ / "new"));
}

}  // namespace
}  // namespace perdure::testing
