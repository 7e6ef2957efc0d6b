#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <ostream>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "support/eventually.hpp"

namespace perdure::testing {
namespace {

constexpr int signal_status_base = 128;

[[noreturn]] void fail_with_errno(const std::string& what, int error_number = errno) {
  throw std::system_error(error_number, std::generic_category(), what);
}

// A file and not a pipe, so that a talkative program never waits for us.
Descriptor make_capture_file() {
  Descriptor file([] { return ::memfd_create("captured", MFD_CLOEXEC); });
  if (!file || ::fcntl(file.get(), F_SETFL, O_APPEND) != 0) fail_with_errno("memfd_create");
  return file;
}

std::string content_of(const Descriptor& file) {
  std::string content;
  std::array<char, 65536> buffer;
  while (const ssize_t count =
             ::pread(file.get(), buffer.data(), buffer.size(), static_cast<off_t>(content.size()))) {
    if (count < 0) fail_with_errno("pread");
    content.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return content;
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::vector<std::string> entries = changes;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view entry = *inherited;
    const std::string_view name = entry.substr(0, entry.find('=') + 1);
    const auto replaces = [&](const std::string& change) { return change.starts_with(name); };
    if (std::ranges::none_of(changes, replaces)) entries.emplace_back(entry);
  }
  return entries;
}

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

int wait_for_exit(pid_t id) {
  int status = 0;
  while (::waitpid(id, &status, 0) < 0) {
    if (errno != EINTR) return -1;
  }
  return WIFSIGNALED(status) ? signal_status_base + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const ProcessResult& result) {
  constexpr std::size_t shown_bytes = 4000;
  return stream << "status " << result.status << "\n-- stdout:\n"
                << result.out.substr(0, shown_bytes) << "\n-- stderr:\n"
                << result.err.substr(0, shown_bytes);
}

Process::Process(const std::vector<std::string>& arguments, const ProcessOptions& options)
    : out_(make_capture_file()), err_(make_capture_file()) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_with_errno("pipe2");
  input_ = Descriptor([&] { return ends[1]; });
  {
    const Descriptor childs_input([&] { return ends[0]; });
    const std::vector<std::string> environment = environment_with(options.environment);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, childs_input.get(), STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, out_.get(), STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, err_.get(), STDERR_FILENO);
    if (!options.directory.empty()) {
      ::posix_spawn_file_actions_addchdir_np(&actions, options.directory.c_str());
    }
    const int error_number =
        ::posix_spawnp(&id_, arguments.at(0).c_str(), &actions, nullptr, null_terminated(arguments).data(),
                       null_terminated(environment).data());
    ::posix_spawn_file_actions_destroy(&actions);
    if (error_number != 0) fail_with_errno(arguments[0], error_number);
  }
  send(options.input);
}

Process::~Process() {
  if (id_ < 0) return;
  ::kill(id_, SIGKILL);
  wait_for_exit(id_);
}

void Process::send(std::string_view input) {
  // SIGPIPE is held back and then swallowed, since the programs that we start would inherit SIG_IGN.
  sigset_t broken_pipe;
  sigset_t before;
  ::sigemptyset(&broken_pipe);
  ::sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  while (!input.empty()) {
    const ssize_t count = ::write(input_.get(), input.data(), input.size());
    if (count < 0 && errno != EINTR) break;
    if (count > 0) input.remove_prefix(static_cast<std::size_t>(count));
  }
  const timespec at_once{};
  ::sigtimedwait(&broken_pipe, nullptr, &at_once);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Process::send_signal(int number) const {
  if (id_ > 0) ::kill(id_, number);
}

std::string Process::err() const { return content_of(err_); }

bool Process::has_exited() const {
  siginfo_t exited{};
  return id_ < 0 || ::waitid(P_PID, static_cast<id_t>(id_), &exited, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         exited.si_pid != 0;
}

std::string Process::wait_for_log(std::string_view text) const {
  const auto end_of_line = [&](const std::string& log) { return log.find('\n', log.find(text)); };
  const bool is_in_time = eventually([&] { return has_exited() || end_of_line(err()) != std::string::npos; });
  const std::string log = err();
  const std::size_t end = end_of_line(log);
  if (!is_in_time || end == std::string::npos)
    throw std::runtime_error("the program did not log '" + std::string(text) + "':\n" + log);
  const std::size_t start = log.rfind('\n', log.find(text)) + 1;
  return log.substr(start, end - start);
}

ProcessResult Process::wait() {
  if (id_ < 0) fail_with_errno("wait", ECHILD);
  input_ = Descriptor();
  const int status = wait_for_exit(std::exchange(id_, -1));
  return {status, content_of(out_), content_of(err_)};
}

ProcessResult run_process(const std::vector<std::string>& arguments, const ProcessOptions& options) {
  return Process(arguments, options).wait();
}

}  // namespace perdure::testing
