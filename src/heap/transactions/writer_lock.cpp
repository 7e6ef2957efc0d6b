#include "heap/transactions/writer_lock.hpp"

namespace perdure::detail {

void WriterLock::lock_shared(ThreadState& thread) noexcept {
  if (!has_had_sharers_.load()) has_had_sharers_.store(true);
  thread.shares_writer_lock.exchange(true);
  if (word_.load() == unheld) return;
  // Queueing with the exclusive holders gives it the same chance as they have.
  unlock_shared(thread);
  take_word();
  thread.shares_writer_lock.store(true);
  unlock();
}

void WriterLock::wait_for_word() noexcept {
  // A transaction on persistent memory is shorter than a sleep and a wake-up would be.
  constexpr int spins = 64;
  Backoff backoff;
  for (int spin = 0; spin < spins; ++spin) {
    backoff.wait();
    std::uint32_t seen = word_.load(std::memory_order_relaxed);
    if (seen == unheld && word_.compare_exchange_strong(seen, held)) return;
  }
  while (word_.exchange(contended) != unheld) futex_wait(&word_, contended);
}

void WriterLock::wait_for_sharers() const noexcept {
  threads_.for_each([](const ThreadState& thread) {
    for (Backoff backoff; thread.shares_writer_lock.load();) backoff.wait();
  });
}

}  // namespace perdure::detail
