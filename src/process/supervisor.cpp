#include "process/supervisor.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "process/control/procfs.hpp"

namespace perdure::process {
namespace {

/// The program runs for at least this many times as long as it was paused.
constexpr int running_per_pause = 4;

/// Whether `sender`, as the process sees it, is the process itself.
bool is_own(pid_t process, pid_t sender) {
  try {
    const std::string status = read_text(proc_path(process, "status"));
    const std::vector<std::string_view> ids = split_words(field_of(status, "NSpid:"));
    return std::cmp_equal(sender,
                          ids.empty() ? static_cast<std::uint64_t>(process) : parse_number(ids.back()));
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

SignalRelay::SignalRelay() : ignored_children_(::signal(SIGCHLD, SIG_DFL) == SIG_IGN) {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &former_mask_);
  signals_ = Descriptor([&] { return ::signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK); });
  if (!signals_) fail_system(errno, "this process", "watch its signals");
}

SignalRelay::~SignalRelay() {
  // They were meant for the program, which has gone.
  while (take()) continue;
  ::pthread_sigmask(SIG_SETMASK, &former_mask_, nullptr);
}

std::optional<signalfd_siginfo> SignalRelay::take() {
  signalfd_siginfo signal{};
  return ::read(signals_.get(), &signal, sizeof signal) > 0 ? std::optional(signal) : std::nullopt;
}

Supervisor::Supervisor(Tracee& tracee, Capturer& capturer, SignalRelay& signals, const Observer& observer,
                       std::chrono::microseconds interval)
    : tracee_(tracee),
      capturer_(capturer),
      signals_(signals),
      observer_(observer),
      interval_(interval),
      due_(Clock::now() + interval),
      stored_bell_([] { return ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }) {
  if (!stored_bell_) fail_system(errno, "this process", "make an eventfd");
}

Ending Supervisor::run(bool is_restored) {
  // A scheduler sends SIGTERM to all of a job's processes, and the program would clean up before its
  // checkpoint.
  tracee_.filter_signals([this](int number, pid_t sender) {
    if (number != SIGTERM || is_own(tracee_.id(), sender)) return true;
    is_stop_wanted_ = true;
    return false;
  });
  // Nothing that it does may come before a checkpoint that can take it back.
  if (!is_restored && begin_checkpoint(false)) finish_checkpoint();
  tracee_.release();
  while (!tracee_.end_status()) {
    if (is_stop_wanted_) return stop();
    if (!storing_.valid() && !has_given_up_ && Clock::now() >= due_) {
      due_ = Clock::now() + interval_;
      if (!tracee_.is_stopped()) begin_checkpoint(true);
      tracee_.release();
    } else {
      wait();
    }
  }
  finish_checkpoint();
  const int status = tracee_.end_status().value_or(0);
  return WIFEXITED(status) ? Ending{Ending::Kind::exited, WEXITSTATUS(status)}
                           : Ending{Ending::Kind::killed, WTERMSIG(status)};
}

void Supervisor::wait() {
  std::array<pollfd, 2> watched = {{{signals_.descriptor(), POLLIN, 0}, {stored_bell_.get(), POLLIN, 0}}};
  const std::int64_t left_ns =
      std::max<std::int64_t>(std::chrono::nanoseconds(due_ - Clock::now()).count(), 0);
  const timespec left = {left_ns / 1'000'000'000, left_ns % 1'000'000'000};
  ::ppoll(watched.data(), watched.size(), storing_.valid() || has_given_up_ ? nullptr : &left, nullptr);
  while (const std::optional<signalfd_siginfo> signal = signals_.take()) relay(*signal);
  tracee_.take_events();
  if (watched[1].revents != 0) finish_checkpoint();
  // The shell watches this process, and not the program.
  if (tracee_.is_stopped() && std::exchange(follows_program_to_sleep_, false)) ::kill(::getpid(), SIGSTOP);
}

void Supervisor::relay(const signalfd_siginfo& signal) {
  const auto number = static_cast<int>(signal.ssi_signo);
  if (number == SIGTERM) is_stop_wanted_ = true;
  if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) follows_program_to_sleep_ = true;
  if (number == SIGCONT) follows_program_to_sleep_ = false;
  // What the kernel sends is about this process, or comes from the terminal, which tells the program too.
  // Only a session's leader hears that the terminal has gone.
  const bool is_sent = signal.ssi_code <= 0 && std::cmp_not_equal(signal.ssi_pid, ::getpid());
  const bool is_hangup = number == SIGHUP && ::getsid(0) == ::getpid();
  if (number != SIGTERM && (is_sent || is_hangup) && !tracee_.end_status()) ::kill(tracee_.id(), number);
}

bool Supervisor::begin_checkpoint(bool has_run) {
  try {
    // A pause is not for nothing, and makes a few calls fail.
    std::vector<std::string> obstacles = is_hindered_ ? capturer_.glance() : std::vector<std::string>();
    if (obstacles.empty()) {
      const Clock::time_point start = Clock::now();
      if (!tracee_.pause()) {
        // As a rule the other threads are about to end too.
        if (std::exchange(is_hindered_, true) && !tracee_.end_status())
          name_obstacles({"a main thread that has ended"});
        return false;
      }
      obstacles = capturer_.capture(has_run);
      if (has_run && !is_stop_wanted_) tracee_.release();
      pause_ = Clock::now() - start;
      due_ = std::max(due_, Clock::now() + running_per_pause * pause_);
    }
    is_hindered_ = !obstacles.empty();
    name_obstacles(obstacles);
    if (is_hindered_) return false;
    storing_ = std::async(std::launch::async, [this] {
      const std::unique_ptr<Descriptor, void (*)(Descriptor*)> ring(
          &stored_bell_, [](Descriptor* bell) { ::eventfd_write(bell->get(), 1); });
      return capturer_.store();
    });
    return true;
  } catch (const ProcessGone&) {
    tracee_.kill();
  } catch (const std::exception& failure) {
    give_up(failure);
  }
  return false;
}

bool Supervisor::finish_checkpoint() {
  if (!storing_.valid()) return true;
  storing_.wait();
  eventfd_t rings = 0;
  ::eventfd_read(stored_bell_.get(), &rings);
  Capturer::Stored stored;
  try {
    stored = storing_.get();
  } catch (const std::exception& failure) {
    give_up(failure);
    return false;
  }
  observer_.on_checkpoint({stored.committed.number, pause_, stored.committed.log_bytes,
                           stored.committed.stack_bytes, stored.stack_page_bytes});
  return true;
}

void Supervisor::name_obstacles(const std::vector<std::string>& obstacles) {
  constexpr std::size_t max_named = 20;
  for (const std::string& obstacle : obstacles) {
    if (named_obstacles_.size() == max_named || !named_obstacles_.insert(obstacle).second) continue;
    observer_.on_message(format_text(
        "no checkpoint while the program has {}. It runs on, and the last one is kept", obstacle));
  }
}

void Supervisor::give_up(const std::exception& failure) {
  has_given_up_ = true;
  observer_.on_message(
      format_text("no more checkpoints: {}. The program runs on, and the last one is kept", failure.what()));
}

Ending Supervisor::stop() {
  // An obstacle may be a passing one, such as a child that has had the same signal.
  constexpr std::chrono::milliseconds retry_interval{20};
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
  finish_checkpoint();
  bool is_saved = false;
  while (!has_given_up_ && !tracee_.end_status() && Clock::now() < deadline) {
    is_saved = begin_checkpoint(true) && finish_checkpoint();
    if (is_saved) break;
    tracee_.release();
    due_ = Clock::now() + retry_interval;
    if (!has_given_up_ && !tracee_.end_status()) wait();
  }
  tracee_.kill();
  const int status = tracee_.end_status().value_or(0);
  if (WIFEXITED(status)) return {Ending::Kind::exited, WEXITSTATUS(status)};
  return {Ending::Kind::stopped, SIGTERM, is_saved};
}

}  // namespace perdure::process
