#pragma once

// Keeps sections apart from checkpoints, and from the transactions of an engine with epochs.
//
// Invariants:
//  1. A writer announces its section and then reads the gate; the closer closes the gate and then reads
//     the announcements. Both are sequentially consistent, so at least one sees the other.
//  2. When `close` returns true, no section is open, and all that ended happen before the caller. So what
//     it copies is a consistent cut.
//  3. Threads outside sections are never waited for.
//  4. The gate is never shut for long on a section that does not end, since that section may be waiting
//     for a lock whose holder stands at the gate.

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>

#include "base/threads.hpp"
#include "heap/thread_state.hpp"

namespace perdure::detail {

class Gate {
 public:
  explicit Gate(const ThreadStates& threads) : threads_(threads) {}

  /// One exchange on the thread's own cache line, and one load of a line that rarely changes.
  void enter(ThreadState& thread) noexcept {
    if (thread.section_depth++ != 0) return;
    const std::uint64_t count = announce(thread);
    if (is_closed_.load() != 0 || count % throttle_check_interval == 1) [[unlikely]] {
      enter_slowly(thread);
    }
  }

  /// As `enter`, but gives up under back-pressure, and on a pause that is not brief.
  bool try_enter(ThreadState& thread) noexcept {
    if (thread.section_depth++ != 0) return true;
    announce(thread);
    const bool is_clear = is_closed_.load() == 0 && throttle_deadline_.load() == Clock::time_point::max();
    return is_clear || try_enter_slowly(thread);
  }

  /// Enters beside a section that is open, and that stays open until this returns.
  void join(ThreadState& thread) noexcept;

  /// For a thread that keeps checkpoints out by other means.
  static void enter_unchecked(ThreadState& thread) noexcept {
    if (thread.section_depth++ == 0) advance(thread);
  }

  static void leave(ThreadState& thread) noexcept {
    if (--thread.section_depth == 0) withdraw(thread);
  }

  enum class Patience { one_attempt, until_drained };
  enum class Closer { checkpoint, transaction };

  /// Stops new sections and waits for the open ones. Returns false, with the gate open, if it gave up.
  /// Closers take turns, each until it calls `open`.
  bool close(Patience patience, Closer closer = Closer::checkpoint);
  void open();

  // These are for the one thread that is taking a checkpoint.

  /// How long checkpoints have kept the gate closed since the last call.
  Clock::duration take_closed_time();

  /// Back-pressure: from `deadline` until `end_throttle`, new sections wait.
  void throttle_after(Clock::time_point deadline) { throttle_deadline_.store(deadline); }
  void end_throttle();

  // Any thread may call these.

  /// Makes `close` give up, now and from now on.
  void cancel();
  /// Changes whenever a section opens or ends.
  [[nodiscard]] std::uint64_t activity() const;
  [[nodiscard]] Clock::duration throttled_time() const { return Clock::duration(throttled_ticks_.load()); }

 private:
  /// Every 32nd section of a thread looks for back-pressure.
  static constexpr std::uint64_t throttle_check_interval = 64;

  static std::uint64_t announce(ThreadState& thread) noexcept {
    const std::uint64_t count = thread.section_count.load(std::memory_order_relaxed) + 1;
    thread.section_count.exchange(count);
    return count;
  }
  static void withdraw(ThreadState& thread) noexcept { advance(thread); }
  static void advance(ThreadState& thread) noexcept {
    thread.section_count.store(thread.section_count.load(std::memory_order_relaxed) + 1,
                               std::memory_order_release);
  }

  void enter_slowly(ThreadState& thread) noexcept;
  bool try_enter_slowly(ThreadState& thread) noexcept;
  void wait_until_open(std::optional<Clock::time_point> deadline = {}) noexcept;
  void wait_while_throttled() noexcept;
  [[nodiscard]] bool is_throttled() const noexcept;
  bool take_turn(Patience patience);
  void end_turn();
  void readmit();
  void let_waiters_in() const;
  [[nodiscard]] bool is_drained() const;
  Clock::duration readmit_until_stragglers_end();

  alignas(line_bytes) std::atomic<std::uint32_t> is_closed_ = 0;
  std::atomic<Clock::time_point> throttle_deadline_ = Clock::time_point::max();

  alignas(line_bytes) std::atomic<std::uint32_t> sleepers_ = 0;
  std::atomic<std::uint32_t> waiters_ = 0;  ///< Threads that the closed gate has turned away.
  std::atomic<std::uint32_t> throttles_ended_ = 0;
  std::atomic<std::uint64_t> joins_ = 0;
  std::atomic<Clock::rep> throttled_ticks_ = 0;
  std::atomic<bool> is_cancelled_ = false;
  const ThreadStates& threads_;

  std::mutex turn_mutex_;
  std::condition_variable turn_ended_;
  /// Closers are served in order, so that a stream of transactions cannot keep a checkpoint out.
  std::uint64_t next_turn_ = 0;
  std::atomic<std::uint64_t> present_turn_ = 0;  ///< Changes only under `turn_mutex_`.
  Closer closer_ = Closer::checkpoint;
  Clock::time_point closed_at_;
  Clock::duration closed_time_{};
};

}  // namespace perdure::detail
