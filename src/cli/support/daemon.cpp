#include "cli/support/daemon.hpp"

#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <mutex>

#include "base/error.hpp"
#include "cli/support/output.hpp"

namespace perdure::cli {
namespace {

sigset_t ending_signals() {
  sigset_t endings;
  sigemptyset(&endings);
  for (const int number : {SIGTERM, SIGINT}) sigaddset(&endings, number);
  return endings;
}

}  // namespace

std::uint64_t allow_open_files(std::uint64_t count) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_cur >= count) return limit.rlim_cur;
  for (const rlim_t most : {std::max<rlim_t>(count, limit.rlim_max), limit.rlim_max}) {
    const rlimit raised = {std::min<rlim_t>(count, most), most};
    if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) return raised.rlim_cur;
  }
  return limit.rlim_cur;
}

void become_user(const std::string& name) {
  if (::geteuid() != 0) return;
  const passwd* const user = ::getpwnam(name.c_str());
  if (user == nullptr) fail(ErrorCode::invalid_argument, "there is no user '{}'", name);
  const uid_t user_id = user->pw_uid;
  const gid_t group_id = user->pw_gid;
  if (::initgroups(name.c_str(), group_id) != 0 || ::setgid(group_id) != 0 || ::setuid(user_id) != 0) {
    fail(ErrorCode::io, "cannot become the user '{}': {}", name, describe_errno(errno));
  }
}

void log_without_waiting(std::string_view line) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  pollfd log = {STDERR_FILENO, POLLOUT, 0};
  if (::poll(&log, 1, 0) > 0) print_message(line);
}

void ignore_hangups() {
  std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
}

void hold_endings() {
  const sigset_t endings = ending_signals();
  ::pthread_sigmask(SIG_BLOCK, &endings, nullptr);
}

void wait_for_ending() {
  const sigset_t endings = ending_signals();
  int ending = 0;
  ::sigwait(&endings, &ending);
}

void request_ending() { ::kill(::getpid(), SIGTERM); }

}  // namespace perdure::cli
