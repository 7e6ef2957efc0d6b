#include "heap/gate.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace perdure::detail {
namespace {

using std::chrono::microseconds;

constexpr microseconds first_patience{1000};
constexpr microseconds least_patience_growth{50};
constexpr microseconds brief_pause{1000};
/// Most pauses are shorter than a sleep and a wake-up would be.
constexpr microseconds spin_before_sleep{20};
/// Longer than a wake-up. Turns are strict, so two threads that had once slept for theirs would always do so.
constexpr microseconds spin_for_next_turn{60};

bool is_inside(std::uint64_t section_count) { return section_count % 2 == 1; }

}  // namespace

void Gate::join(ThreadState& thread) noexcept {
  if (thread.section_depth++ != 0) return;
  announce(thread);
  ++joins_;
}

void Gate::enter_slowly(ThreadState& thread) noexcept {
  while (is_closed_.load() != 0 || is_throttled()) {
    withdraw(thread);
    wait_while_throttled();
    ++waiters_;
    wait_until_open();
    announce(thread);
    const bool is_in = is_closed_.load() == 0;
    --waiters_;
    if (is_in && !is_throttled()) return;
  }
}

bool Gate::try_enter_slowly(ThreadState& thread) noexcept {
  if (is_closed_.load() != 0) {
    withdraw(thread);
    ++waiters_;
    wait_until_open(Clock::now() + brief_pause);
    announce(thread);
    const bool is_in = is_closed_.load() == 0;
    --waiters_;
    if (!is_in) {
      leave(thread);
      return false;
    }
  }
  if (!is_throttled()) return true;
  leave(thread);
  return false;
}

void Gate::wait_until_open(std::optional<Clock::time_point> deadline) noexcept {
  const Clock::time_point spin_end = Clock::now() + spin_before_sleep;
  while (is_closed_.load() != 0) {
    const Clock::time_point now = Clock::now();
    if (now < spin_end) continue;
    if (deadline && now >= *deadline) return;
    ++sleepers_;
    futex_wait(&is_closed_, 1, deadline ? std::optional(*deadline - now) : std::nullopt);
    --sleepers_;
  }
}

bool Gate::is_throttled() const noexcept {
  const Clock::time_point deadline = throttle_deadline_.load();
  return deadline != Clock::time_point::max() && Clock::now() > deadline;
}

void Gate::wait_while_throttled() noexcept {
  ++sleepers_;
  for (std::uint32_t ended = throttles_ended_.load(); is_throttled(); ended = throttles_ended_.load()) {
    const Clock::time_point start = Clock::now();
    futex_wait(&throttles_ended_, ended);
    throttled_ticks_ += (Clock::now() - start).count();
  }
  --sleepers_;
}

void Gate::end_throttle() {
  throttle_deadline_.store(Clock::time_point::max());
  ++throttles_ended_;
  if (sleepers_.load() != 0) futex_wake_all(&throttles_ended_);
}

bool Gate::is_drained() const {
  // A thread could join after it was looked at, and its host leave before it is.
  const std::uint64_t joins = joins_.load();
  bool is_empty = true;
  threads_.for_each(
      [&](const ThreadState& thread) { is_empty = is_empty && !is_inside(thread.section_count.load()); });
  return is_empty && joins == joins_.load();
}

/// Or checkpoints in quick succession could shut the gate again before those it woke have run.
void Gate::let_waiters_in() const {
  constexpr std::chrono::milliseconds limit{10};
  if (waiters_.load() == 0) return;
  const Clock::time_point deadline = Clock::now() + limit;
  for (Backoff backoff; waiters_.load() != 0 && Clock::now() < deadline;) backoff.wait();
}

bool Gate::take_turn(Patience patience) {
  std::unique_lock lock(turn_mutex_);
  if (patience == Patience::one_attempt && next_turn_ != present_turn_) return false;
  const std::uint64_t turn = next_turn_++;
  const auto may_go = [&] { return present_turn_ == turn || is_cancelled_.load(); };
  if (turn == present_turn_ + 1) {
    lock.unlock();
    const Clock::time_point spin_end = Clock::now() + spin_for_next_turn;
    while (!spin_until(may_go) && Clock::now() < spin_end) std::this_thread::yield();
    lock.lock();
  }
  turn_ended_.wait(lock, may_go);
  return !is_cancelled_.load();
}

void Gate::end_turn() {
  const std::lock_guard lock(turn_mutex_);
  ++present_turn_;
  turn_ended_.notify_all();
}

void Gate::cancel() {
  const std::lock_guard lock(turn_mutex_);
  is_cancelled_.store(true);
  turn_ended_.notify_all();
}

bool Gate::close(Patience patience, Closer closer) {
  if (!take_turn(patience)) return false;
  closer_ = closer;
  for (Clock::duration limit = first_patience; !is_cancelled_.load();) {
    let_waiters_in();
    closed_at_ = Clock::now();
    is_closed_.store(1);
    Backoff backoff;
    do {
      if (is_drained()) return true;
      backoff.wait();
    } while (Clock::now() - closed_at_ < limit && !is_cancelled_.load());
    if (patience == Patience::one_attempt) {
      open();
      return false;
    }
    // Sections that are simply long double the limit. Those that the gate itself was holding up end at
    // once, and add little, since waiting longer would not have helped.
    limit += std::clamp<Clock::duration>(readmit_until_stragglers_end(), least_patience_growth, limit);
  }
  end_turn();
  return false;
}

Clock::duration Gate::readmit_until_stragglers_end() {
  readmit();
  const Clock::time_point start = Clock::now();
  std::vector<std::pair<const ThreadState*, std::uint64_t>> stragglers;
  threads_.for_each([&](const ThreadState& thread) {
    if (const std::uint64_t count = thread.section_count.load(); is_inside(count)) {
      stragglers.emplace_back(&thread, count);
    }
  });
  Backoff backoff;
  for (const auto& [thread, count] : stragglers) {
    while (thread->section_count.load() == count && !is_cancelled_.load()) backoff.wait();
  }
  return Clock::now() - start;
}

void Gate::open() {
  readmit();
  end_turn();
}

void Gate::readmit() {
  if (closer_ == Closer::checkpoint) closed_time_ += Clock::now() - closed_at_;
  is_closed_.store(0);
  if (sleepers_.load() != 0) futex_wake_all(&is_closed_);
}

Clock::duration Gate::take_closed_time() { return std::exchange(closed_time_, {}); }

std::uint64_t Gate::activity() const {
  std::uint64_t total = 0;
  threads_.for_each(
      [&](const ThreadState& thread) { total += thread.section_count.load(std::memory_order_relaxed); });
  return total;
}

}  // namespace perdure::detail
