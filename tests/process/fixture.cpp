#include "process/fixture.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "base/bytes.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;

constexpr uid_t unused_user = 61234;

std::string announcement_of(int gate) { return "gate " + std::to_string(gate) + " awaits a "; }

void hand_over(const fs::path& path) {
  if (::geteuid() != 0 || ::chown(path.c_str(), unused_user, unused_user) == 0) return;
  throw std::system_error(errno, std::generic_category(), path);
}

}  // namespace

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

bool is_end_of_killed_program(const ProcessResult& result) {
  return result.status == 128 + SIGKILL ||
         (result.status == 2 &&
          result.err.find("the program was killed while it was being") != std::string::npos);
}

// A checkpoint may sync the working directory's whole file system, which on a busy disk takes long.
fs::path ProcessTest::quick_place() {
  struct statvfs system{};
  const bool runs_programs = ::statvfs("/dev/shm", &system) == 0 && (system.f_flag & ST_NOEXEC) == 0;
  return runs_programs ? "/dev/shm" : fs::temp_directory_path();
}

void ProcessTest::SetUp() {
  if (PERDURE_IS_SANITIZED) GTEST_SKIP() << "a sanitizer has threads and mappings of its own";
  // CTest leaves its log open, which would count as one of the program's outputs.
  ASSERT_EQ(::close_range(STDERR_FILENO + 1, UINT32_MAX, CLOSE_RANGE_CLOEXEC), 0);
  if (::geteuid() == 0) {
    const std::string id = std::to_string(unused_user);
    as_user_ = {"setpriv", "--reuid", id, "--regid", id, "--clear-groups"};
  }
  hand_over(home_.path());
  hand_over(memory_.path());
  for (const auto& [source, name] : {std::pair{PERDURE_PROGRAM, "perdure"},
                                     {PERDURE_SCENARIOS, "scenarios"},
                                     {PERDURE_COROUTINE, "coroutine"},
                                     {PERDURE_GATES, "libprocess_gates.so"}}) {
    fs::copy_file(source, home_ / name);
    hand_over(home_ / name);
  }
  const ProcessResult probe = run_as_user({"unshare", "--map-current-user", "--pid", "--fork", "true"});
  if (probe.status != 0) GTEST_SKIP() << "a user cannot make namespaces here: " << probe.err;
}

void ProcessTest::start_afresh() {
  fs::remove_all(checkpoints_);
  fs::remove(home_ / "report");
  for (int gate = 1; fs::remove(home_ / ("gate-" + std::to_string(gate)));) ++gate;
}

std::string ProcessTest::read_file(const fs::path& name) const {
  std::ostringstream content;
  content << std::ifstream(home_.path() / name).rdbuf();
  return content.str();
}

void ProcessTest::write_file(const fs::path& name, std::string_view content) const {
  std::ofstream file;
  // A program outlives its killed supervisor by a moment, and meanwhile its executable cannot be written.
  const bool is_free = eventually([&] {
    file.open(home_.path() / name);
    return file.is_open() || errno != ETXTBSY;
  });
  if (!is_free || !(file << content).flush()) throw std::runtime_error("cannot write " + name.string());
  file.close();
  hand_over(home_.path() / name);
}

void ProcessTest::write_backing_file() const {
  std::vector<std::uint64_t> words(std::size_t{64} * 512);
  for (std::size_t page = 0; page < 64; ++page) words[page * 512] = page + 1;
  write_file("backing", chars_of(std::as_bytes(std::span(words))));
}

ProcessResult ProcessTest::run_as_user(const Words& command) const {
  return run_process(as_user_ + command, {.directory = home_.path()});
}

void ProcessTest::supervise(const Words& wrapper, const Words& before, const Words& after) {
  const Words shared = {"--interval", interval_, "--options", options_, "--report", "report"};
  supervisor_.emplace(as_user_ + wrapper + before + shared + after,
                      ProcessOptions{.directory = home_.path()});
}

void ProcessTest::start(const Words& program, const Words& wrapper) {
  supervise(wrapper, {"./perdure", "run", "--dir", checkpoints_}, Words{"--"} + program);
}

void ProcessTest::resume(const Words& flags, const Words& wrapper) {
  supervise(wrapper, {"./perdure", "resume", checkpoints_}, flags);
}

ProcessResult ProcessTest::await_end() {
  await("its end", [&] { return supervisor_->has_exited(); });
  return supervisor_->wait();
}

ProcessResult ProcessTest::end_with(int signal_number) {
  supervisor_->send_signal(signal_number);
  return await_end();
}

pid_t ProcessTest::program_id() const {
  std::error_code ignored;
  for (const auto& thread :
       fs::directory_iterator("/proc/" + std::to_string(supervisor_->id()) + "/task", ignored)) {
    std::ifstream children(thread.path() / "children");
    for (pid_t child = 0; children >> child;) {
      // After a resume another child keeps the namespace, in which it has the id 1.
      const std::string status = read_file("/proc/" + std::to_string(child) + "/status");
      if (status.find("\t1\nNSpgid:") == std::string::npos) return child;
    }
  }
  return 0;
}

void ProcessTest::await(std::string_view what, detail::FunctionRef<bool()> holds) const {
  bool has_held = false;
  const bool has_ended = eventually([&] {
    const bool has_exited = supervisor_->has_exited();  // First, so that its last deeds count.
    has_held = holds();
    return has_held || has_exited;
  });
  if (!has_ended || !has_held)
    throw std::runtime_error("waited in vain for " + std::string(what) + ":\n" + supervisor_->err());
}

std::vector<Reported> ProcessTest::report() const {
  std::vector<Reported> lines;
  std::ifstream file(home_ / "report");
  for (std::string text; std::getline(file, text) && !file.eof();) {
    const auto field = [&](const std::string& name) {
      return std::stoull(text.substr(text.find('"' + name + "\":") + name.size() + 3));
    };
    lines.push_back(
        {field("checkpoint"), field("log_bytes"), field("stack_bytes"), field("stack_page_bytes")});
  }
  return lines;
}

void ProcessTest::await_checkpoint() const {
  // The next one may have begun already.
  for (int line = 0; line < 2; ++line) {
    const auto size_bytes = [&] {
      return fs::exists(home_ / "report") ? fs::file_size(home_ / "report") : 0;
    };
    await("a checkpoint", [&, before = size_bytes()] { return size_bytes() != before; });
  }
}

void ProcessTest::await_gate(int number) const { supervisor_->wait_for_log(announcement_of(number)); }

void ProcessTest::open_gate(int number) const { write_file("gate-" + std::to_string(number), ""); }

void ProcessTest::leave_at_first_gate(const Words& program) {
  start(program);
  await_gate(1);
  await_checkpoint();
  end_with(SIGKILL);
}

void ProcessTest::see_through(const Words& resume_flags) {
  int resumed_at = 0;
  const auto expect_no_step_back = [&](const ProcessResult& life) {
    EXPECT_THAT(life.err, ::testing::Not(::testing::HasSubstr(announcement_of(resumed_at))));
  };
  const auto has_said = [&](const std::string& text) {
    return supervisor_->err().find(text) != std::string::npos;
  };
  for (int gate = 1;; ++gate) {
    await("a gate", [&] { return has_said(announcement_of(gate)) || supervisor_->has_exited(); });
    if (!has_said(announcement_of(gate))) break;
    await_checkpoint();
    if (has_said(announcement_of(gate) + "resume")) {
      // Twice, so that a restored process is saved too.
      expect_no_step_back(end_with(SIGKILL));
      resumed_at = gate;
      resume(resume_flags);
      await_checkpoint();
      expect_no_step_back(end_with(SIGKILL));
      resume(resume_flags);
    }
    open_gate(gate);
  }
  const ProcessResult last = await_end();
  expect_no_step_back(last);
  EXPECT_NE(resumed_at, 0) << last;
  EXPECT_TRUE(last.status == 0 && last.err.ends_with("passed\n")) << last;
}

}  // namespace perdure::testing
