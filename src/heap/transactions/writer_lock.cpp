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

bool WriterLock::try_lock_briefly() noexcept {
  constexpr std::chrono::milliseconds patience{1};
  std::optional<Clock::time_point> deadline;
  Backoff backoff;
  const auto may_wait = [&] {
    backoff.wait();
    if (!deadline) deadline = Clock::now() + patience;
    return Clock::now() < *deadline;
  };
  for (std::uint32_t seen = unheld; !word_.compare_exchange_strong(seen, held); seen = unheld) {
    if (!may_wait()) return false;
  }
  bool is_alone = true;
  threads_.for_each([&](const ThreadState& thread) {
    while (is_alone && thread.shares_writer_lock.load()) is_alone = may_wait();
  });
  if (!is_alone) unlock();
  return is_alone;
}

void WriterLock::wait_for_word() noexcept {
  // A transaction on persistent memory is shorter than a sleep and a wake-up would be.
  const auto try_take = [&] {
    std::uint32_t seen = word_.load(std::memory_order_relaxed);
    return seen == unheld && word_.compare_exchange_strong(seen, held);
  };
  if (spin_until(try_take)) return;
  while (word_.exchange(contended) != unheld) futex_wait(&word_, contended);
}

void WriterLock::wait_for_sharers() const noexcept {
  threads_.for_each([](const ThreadState& thread) {
    for (Backoff backoff; thread.shares_writer_lock.load();) backoff.wait();
  });
}

}  // namespace perdure::detail
