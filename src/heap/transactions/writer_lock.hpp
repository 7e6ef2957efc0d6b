#pragma once

// Keeps exclusive transactions apart from all others, on engines where each section is one.
//
// Invariant: a sharer announces itself and then reads the word; an exclusive holder takes the word and then
// reads the announcements. Both are sequentially consistent, so at least one sees the other.

#include <atomic>
#include <cstdint>

#include "base/threads.hpp"
#include "heap/thread_state.hpp"

namespace perdure::detail {

class WriterLock {
 public:
  explicit WriterLock(const ThreadStates& threads) : threads_(threads) {}

  void lock() noexcept {
    take_word();
    if (has_had_sharers_.load()) wait_for_sharers();
  }
  /// Gives up after a millisecond.
  bool try_lock_briefly() noexcept;
  /// Any thread may unlock.
  void unlock() noexcept {
    if (word_.exchange(unheld, std::memory_order_release) == contended) futex_wake_one(&word_);
  }

  /// Writes only the thread's own cache line, unless an exclusive holder is in the way.
  void lock_shared(ThreadState& thread) noexcept;
  static void unlock_shared(ThreadState& thread) noexcept {
    thread.shares_writer_lock.store(false, std::memory_order_release);
  }

 private:
  static constexpr std::uint32_t unheld = 0;
  static constexpr std::uint32_t held = 1;
  static constexpr std::uint32_t contended = 2;

  void take_word() noexcept {
    if (std::uint32_t seen = unheld; !word_.compare_exchange_strong(seen, held)) wait_for_word();
  }
  void wait_for_word() noexcept;
  void wait_for_sharers() const noexcept;

  alignas(line_bytes) std::atomic<std::uint32_t> word_ = unheld;
  std::atomic<bool> has_had_sharers_ = false;
  const ThreadStates& threads_;
};

}  // namespace perdure::detail
