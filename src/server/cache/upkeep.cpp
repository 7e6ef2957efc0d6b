#include "server/cache/upkeep.hpp"

#include <algorithm>
#include <new>

#include "server/cache/memory_limit.hpp"

namespace perdure::server {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds slice{1};
/// Looking for expired items may go on for ever, so it gets 4% of a processor. The rest ends, and gets 25%.
constexpr milliseconds patient_rest = 24 * slice;
constexpr milliseconds urgent_rest = 3 * slice;

}  // namespace

Upkeep::Upkeep(Cache& cache, Counters& counters)
    : cache_(cache),
      sweeper_(cache, counters),
      last_crawl_(cache.now()),
      swept_flush_(cache.ledger().flushed_below()) {}

Clock::duration Upkeep::work() {
  if (cache_.has_failed()) return idle_rest;
  try {
    const Clock::time_point slice_end = Clock::now() + slice;
    const UnixTime now = cache_.now();
    Ledger& ledger = cache_.ledger();
    if (ledger.is_low_on_cas()) ledger.reserve_cas();
    if (ledger.has_changed()) {
      const Section section = cache_.heap().write();
      ledger.save_if_changed();
    }

    if (cache_.is_loading()) {
      if (cache_.heap().stats().is_loading) return patient_rest;
      cache_.note_loaded();
    }

    // Requests pass the limit for a moment, and come back under it by themselves.
    while (cache_.evicts() && cache_.excess_bytes() != 0 && sweeper_.make_room(1, {}, now) != 0) {
      if (Clock::now() > slice_end) return urgent_rest;
    }

    if (!sweep_ || ledger.flushed_below() != swept_flush_) {
      heap_stats_ = cache_.heap().stats();
      look_for_disk_failure();
      sweep_ = choose_sweep(now);
    }
    while (sweep_) {
      if (!advance_sweep(*sweep_, now)) {
        sweep_.reset();
      } else if (Clock::now() > slice_end) {
        return sweep_->kind == Sweep::Kind::expired ? patient_rest : urgent_rest;
      }
    }
  } catch (const std::bad_alloc&) {
    sweep_.reset();  // There is no room to repack into.
  } catch (const std::exception& failure) {
    cache_.note_failure(failure);
  }
  return idle_rest;
}

/// Or a checkpoint that has failed would stay out of the log until the next write.
void Upkeep::look_for_disk_failure() {
  if (heap_stats_.lag > idle_rest) static_cast<void>(cache_.heap().try_write());
}

std::optional<Upkeep::Sweep> Upkeep::choose_sweep(UnixTime now) {
  if (const std::uint64_t flushed_below = cache_.ledger().flushed_below(); flushed_below != swept_flush_) {
    swept_flush_ = flushed_below;
    return Sweep{Sweep::Kind::flushed};
  }
  // Repacking frees pages for other sizes, and seldom whole chunks. So the heap stays large, and it is the
  // new items, which use those pages up, that call for it again.
  const std::uint64_t used_bytes = std::max(heap_stats_.allocated_bytes, cache_.ledger().limit_bytes());
  if (is_worth_repacking(heap_stats_.heap_bytes, used_bytes) && cache_.take_growth(used_bytes / 8)) {
    return Sweep{Sweep::Kind::repack};
  }
  if (now == last_crawl_ || !cache_.take_due_expiry(now)) return std::nullopt;
  last_crawl_ = now;
  return Sweep{Sweep::Kind::expired};
}

/// Returns false at the end.
bool Upkeep::advance_sweep(Sweep& sweep, UnixTime now) {
  const bool repacks = sweep.kind == Sweep::Kind::repack;
  sweep.cursor = repacks ? sweeper_.repack(sweep.cursor) : sweeper_.crawl(sweep.cursor, now);
  return sweep.cursor != 0;
}

UpkeepThread::UpkeepThread(Cache& cache, Counters& counters) : upkeep_(cache, counters) {
  thread_.start("perdure-upkeep", [this] { return upkeep_.work(); });
}

}  // namespace perdure::server
