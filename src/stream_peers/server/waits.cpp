#include "stream_peers/server/waits.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace perdure::stream_peers {

void Waits::add(std::uint32_t call) {
  constexpr std::size_t max_waits = 32;
  const std::lock_guard lock(mutex_);
  if (is_cancelled_.size() == max_waits) {
    fail(ErrorCode::misuse, "at most {} threads may wait on one remote reader", max_waits);
  }
  if (!is_cancelled_.emplace(call, false).second) fail(ErrorCode::misuse, "call {} is under way", call);
}

void Waits::remove(std::uint32_t call) {
  const std::lock_guard lock(mutex_);
  is_cancelled_.erase(call);
  // This one may have used up another's interrupt.
  if (any_is_cancelled()) source_.interrupt();
  changed_.notify_all();
}

StoreEvent Waits::run(std::uint32_t call, std::int64_t after) {
  StoreEvent event;
  try {
    do {
      event = source_.wait(after, std::nullopt);
    } while (event.kind == StoreEvent::Kind::timeout && should_go_on(call));
  } catch (...) {
    remove(call);
    throw;
  }
  remove(call);
  return event;
}

bool Waits::should_go_on(std::uint32_t call) {
  std::unique_lock lock(mutex_);
  if (!is_cancelled_[call] && any_is_cancelled()) source_.interrupt();
  changed_.wait(lock, [&] { return is_cancelled_[call] || !any_is_cancelled(); });
  return !is_cancelled_[call];
}

void Waits::cancel(std::uint32_t call) {
  const std::lock_guard lock(mutex_);
  const auto found = is_cancelled_.find(call);
  if (found == is_cancelled_.end()) return;
  found->second = true;
  source_.interrupt();
  changed_.notify_all();
}

void Waits::cancel_all() {
  const std::lock_guard lock(mutex_);
  for (auto& [call, is_cancelled] : is_cancelled_) is_cancelled = true;
  source_.interrupt();
  changed_.notify_all();
}

bool Waits::any_is_cancelled() const {
  return std::ranges::any_of(is_cancelled_, [](const auto& entry) { return entry.second; });
}

}  // namespace perdure::stream_peers
