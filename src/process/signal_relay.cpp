#include "process/signal_relay.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "process/control/procfs.hpp"

namespace perdure::process {
namespace {

/// A signal to a whole group or job reaches the program too, within this time.
constexpr std::chrono::milliseconds twin_window{20};

/// Whether `sender`, as the process sees it, is the process itself.
bool is_own(pid_t process, pid_t sender) {
  try {
    return own_id_of(proc_path(process, "status")) == sender;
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
  for (signalfd_siginfo signal{}; ::read(signals_.get(), &signal, sizeof signal) > 0;) continue;
  ::pthread_sigmask(SIG_SETMASK, &former_mask_, nullptr);
}

bool SignalRelay::lets_through(pid_t program, int number, pid_t sender) {
  Delivery& delivery = deliveries_.at(static_cast<std::size_t>(number));
  if (!std::exchange(delivery.is_ours, false)) delivery.direct = Clock::now();
  // A scheduler sends SIGTERM to all of a job's processes, and the program would clean up before its
  // checkpoint.
  if (number != SIGTERM || is_own(program, sender)) return true;
  is_stop_wanted_ = true;
  return false;
}

std::optional<Clock::time_point> SignalRelay::next_due() const {
  return waiting_.empty() ? std::nullopt : std::optional(waiting_.front().arrival + twin_window);
}

void SignalRelay::take_signals() {
  for (signalfd_siginfo signal{}; ::read(signals_.get(), &signal, sizeof signal) > 0;) {
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number == SIGTERM) is_stop_wanted_ = true;
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) follows_program_to_sleep_ = true;
    if (number == SIGCONT) follows_program_to_sleep_ = false;
    // What the kernel sends is about this process, or comes from the terminal, which tells the program too.
    // Only a session's leader hears that the terminal has gone.
    const bool is_sent = signal.ssi_code <= 0 && std::cmp_not_equal(signal.ssi_pid, ::getpid());
    const bool is_hangup = number == SIGHUP && ::getsid(0) == ::getpid();
    if (number != SIGTERM && (is_sent || is_hangup)) waiting_.push_back({number, Clock::now()});
  }
}

void SignalRelay::serve(Tracee& tracee) {
  take_signals();
  tracee.take_events();
  for (; !waiting_.empty() && Clock::now() >= waiting_.front().arrival + twin_window; waiting_.pop_front()) {
    const auto [number, arrival] = waiting_.front();
    Delivery& delivery = deliveries_.at(static_cast<std::size_t>(number));
    if (std::exchange(delivery.direct, {}) >= arrival - twin_window || tracee.end_status()) continue;
    delivery.is_ours = true;
    ::kill(tracee.id(), number);
  }
  // The shell watches this process, and not the program.
  if (tracee.is_stopped() && waiting_.empty() && std::exchange(follows_program_to_sleep_, false))
    ::kill(::getpid(), SIGSTOP);
}

}  // namespace perdure::process
