#include "server/cache/ledger.hpp"

#include "base/error.hpp"
#include "base/threads.hpp"

namespace perdure::server {

Ledger::Ledger(Heap& heap, std::string_view heap_path, std::uint64_t cas_range)
    : heap_(heap), stored_(heap.root<HashMap>(state_root)), cas_range_(cas_range) {
  const std::optional<std::string> stored = stored_.get(state_key);
  const CacheState state = stored ? CacheState::decode(*stored, heap_path) : CacheState{};
  cas_limit_ = state.cas_limit;
  next_cas_ = state.cas_limit;
  durable_cas_limit_ = state.cas_limit;
  flushed_below_ = state.flushed_below;
  flush_at_ = state.flush_at;
  limit_bytes_ = state.limit_bytes;
}

void Ledger::reserve_cas() {
  std::uint64_t limit = 0;
  {
    const Section section = heap_.write();
    const std::lock_guard lock(mutex_);
    if (cas_limit_ > ItemHeader::won_bit - cas_range_) {
      fail(ErrorCode::unsupported, "this heap has used up its 2^62 CAS values. Serve from a new one");
    }
    limit = cas_limit_ += cas_range_;
    save();
  }
  heap_.sync();
  durable_cas_limit_.store(limit, std::memory_order_release);
}

std::uint64_t Ledger::take_cas() {
  const std::uint64_t cas = next_cas_.fetch_add(1);
  if (cas < durable_cas_limit_.load(std::memory_order_acquire)) return cas;
  fail(ErrorCode::misuse, "no CAS value is reserved");
}

std::uint64_t Ledger::wait_for_flush() const {
  for (Backoff backoff;; backoff.wait()) {
    if (const std::uint64_t threshold = flushed_below_.load(); threshold != being_chosen) return threshold;
  }
}

void Ledger::set_limit(std::uint64_t limit_bytes) {
  const std::lock_guard lock(mutex_);
  if (limit_bytes_.exchange(limit_bytes) != limit_bytes) has_changed_.store(true);
}

void Ledger::flush(UnixTime at, UnixTime now) {
  const std::lock_guard lock(mutex_);
  if (at <= now) {
    flush_now();
  } else {
    flush_at_.store(at);
  }
  save();
}

void Ledger::flush_if_due(UnixTime now) {
  const std::lock_guard lock(mutex_);
  if (is_due(flush_at_.load(), now)) flush_now();
}

void Ledger::flush_now() {
  has_changed_.store(true);
  flushed_below_.store(being_chosen);
  flushed_below_.store(next_cas_.load());
  flush_at_.store(never);
}

/// In place, so it needs no memory after the first time.
void Ledger::save() {
  const CacheState state = {.flush_at = flush_at_.load(),
                            .cas_limit = cas_limit_,
                            .flushed_below = flushed_below_.load(),
                            .limit_bytes = limit_bytes_.load()};
  stored_.put(state_key, text_of(state));
  has_changed_.store(false);
}

}  // namespace perdure::server
