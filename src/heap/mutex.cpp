#include <perdure/mutex.hpp>

#include "base/threads.hpp"
#include "heap/core.hpp"
#include "heap/mutex_word.hpp"

namespace perdure {
namespace {

constexpr std::uint64_t held = 1;
constexpr std::uint64_t has_waiters = 2;

std::uint64_t held_word(const mutex* place) {
  const detail::HeapCore* const core = detail::heap_near(place);
  return detail::mutex_tag | std::uint64_t{core == nullptr ? 0 : core->lock_token()} << 2 | held;
}

bool is_held(std::uint64_t word, std::uint64_t held_now) { return (word & ~has_waiters) == held_now; }

}  // namespace

bool mutex::try_lock() noexcept {
  const std::uint64_t held_now = held_word(this);
  std::uint64_t word = state_.load(std::memory_order_relaxed);
  while (!is_held(word, held_now)) {
    if (state_.compare_exchange_weak(word, held_now, std::memory_order_acquire)) return true;
  }
  return false;
}

void mutex::lock() noexcept {
  if (spin_until([&] { return try_lock(); })) return;
  const std::uint64_t held_now = held_word(this);
  const std::uint64_t contended = held_now | has_waiters;
  while (is_held(state_.exchange(contended, std::memory_order_acquire), held_now)) {
    futex_wait(&state_, static_cast<std::uint32_t>(contended));
  }
}

void mutex::unlock() noexcept {
  if ((state_.exchange(detail::mutex_tag, std::memory_order_release) & has_waiters) != 0)
    futex_wake_one(&state_);
}

}  // namespace perdure
