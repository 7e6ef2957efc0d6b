#include "process/supervisor.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"

namespace perdure::process {
namespace {

using Occasion = Capturer::Occasion;

/// The program runs for at least this many times as long as it was paused.
constexpr int running_per_pause = 4;
/// But no longer than this, since a pause may have been long only because this process was stopped.
constexpr Clock::duration max_respite = std::chrono::seconds(30);
/// A program may fail because its child had the job's SIGTERM, a moment before this process has it.
constexpr std::chrono::milliseconds stop_lag{20};

}  // namespace

Supervisor::Supervisor(Tracee& tracee, Capturer& capturer, SignalRelay& signals, const Observer& observer,
                       std::chrono::microseconds interval)
    : tracee_(tracee),
      capturer_(capturer),
      signals_(signals),
      observer_(observer),
      interval_(interval),
      stored_bell_([] { return ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }) {
  if (!stored_bell_) fail_system(errno, "this process", "make an eventfd");
}

Ending Supervisor::run(bool is_restored) {
  tracee_.filter_signals([&signals = signals_, program = tracee_.id()](int number, pid_t sender) {
    return signals.lets_through(program, number, sender);
  });
  // Nothing that it does may come before a checkpoint that can take it back.
  if (!is_restored && begin_checkpoint(Occasion::start)) finish_checkpoint();
  tracee_.release();
  Clock::time_point due = Clock::now() + interval_;
  while (!tracee_.end_status() && !signals_.is_stop_wanted()) {
    const bool is_free = !storing_.valid() && !has_given_up_;
    wait(is_free ? std::optional(due) : std::nullopt);
    const Clock::time_point start = Clock::now();
    if (!is_free || start < due || tracee_.end_status() || signals_.is_stop_wanted()) continue;
    if (!tracee_.is_stopped()) begin_checkpoint(Occasion::interval);
    tracee_.release();
    const Clock::time_point end = Clock::now();
    due = std::max(start + interval_, end + std::min(running_per_pause * (end - start), max_respite));
  }
  finish_checkpoint();
  const int status = tracee_.end_status().value_or(0);
  const Clock::time_point deadline = Clock::now() + (status == 0 ? Clock::duration() : stop_lag);
  do wait(deadline);
  while (!signals_.is_stop_wanted() && Clock::now() < deadline);
  if (signals_.is_stop_wanted()) return stop();
  return WIFEXITED(status) ? Ending{Ending::Kind::exited, WEXITSTATUS(status)}
                           : Ending{Ending::Kind::killed, WTERMSIG(status)};
}

void Supervisor::wait(std::optional<Clock::time_point> deadline) {
  if (const std::optional<Clock::time_point> due = signals_.next_due())
    deadline = std::min(*due, deadline.value_or(*due));
  std::array<pollfd, 2> watched = {{{signals_.descriptor(), POLLIN, 0}, {stored_bell_.get(), POLLIN, 0}}};
  const Clock::time_point now = Clock::now();
  const std::int64_t left_ns = std::chrono::nanoseconds(std::max(deadline.value_or(now), now) - now).count();
  const timespec left = {left_ns / 1'000'000'000, left_ns % 1'000'000'000};
  ::ppoll(watched.data(), watched.size(), deadline ? &left : nullptr, nullptr);
  signals_.serve(tracee_);
  if (watched[1].revents != 0) finish_checkpoint();
}

bool Supervisor::begin_checkpoint(Occasion occasion) {
  try {
    // While an obstacle lasts, a pause would be for nothing.
    std::vector<std::string> obstacles = is_hindered_ ? capturer_.glance() : std::vector<std::string>();
    if (obstacles.empty()) {
      const Clock::time_point start = Clock::now();
      if (!tracee_.pause()) {
        is_hindered_ = true;
        if (tracee_.outlives_main_thread()) name_obstacles({"a main thread that has ended"});
        return false;
      }
      // It may have been sent SIGTERM during that.
      if (signals_.is_stop_wanted() && occasion == Occasion::interval) return false;
      obstacles = capturer_.capture(occasion);
      if (occasion == Occasion::interval) tracee_.release();
      pause_ = Clock::now() - start;
    }
    is_hindered_ = !obstacles.empty();
    name_obstacles(obstacles);
    if (is_hindered_) return false;
    storing_ = std::async(std::launch::async, [this] {
      const auto ring = [](Descriptor* bell) { ::eventfd_write(bell->get(), 1); };
      const std::unique_ptr<Descriptor, decltype(ring)> rings_at_end(&stored_bell_, ring);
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
        "no checkpoint while the program has {}. {}", obstacle,
        signals_.is_stop_wanted() ? "The last one is kept" : "It runs on, and the last one is kept"));
  }
}

void Supervisor::give_up(const std::exception& failure) {
  has_given_up_ = true;
  observer_.on_message(
      format_text("no more checkpoints: {}. The program runs on, and the last one is kept", failure.what()));
}

// It tries once. The program's children and its input's writer may have had the same signal, and a program
// that went on would take their deaths for ends in the ordinary way. For the same reason no exit counts from
// here on.
Ending Supervisor::stop() {
  const bool is_saved =
      !has_given_up_ && !tracee_.end_status() && begin_checkpoint(Occasion::stop) && finish_checkpoint();
  tracee_.kill();
  return {Ending::Kind::stopped, SIGTERM, is_saved};
}

}  // namespace perdure::process
