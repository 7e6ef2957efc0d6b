#pragma once

#include <perdure/hash_map.hpp>
#include <perdure/heap.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "server/cache/ledger.hpp"
#include "server/cache/recency.hpp"
#include "server/cache/tickets.hpp"
#include "server/settings.hpp"

namespace perdure::server {

/// Takes one line for the server's log, from any thread.
using Log = std::function<void(std::string_view)>;

UnixTime wall_clock();

/// What a cache takes from its surroundings.
struct CacheEnvironment {
  Log log = [](std::string_view /*line*/) {};
  std::function<UnixTime()> clock = wall_clock;
  /// How many CAS values are reserved at a time. A restart skips what is left of them.
  std::uint64_t cas_range = std::uint64_t{1} << 32;
};

/// The items of one heap, and what the threads that use them share. Each thread has a `CacheStore`.
class Cache {
 public:
  /// Waits for the disk. If that fails, what the heap holds can still be read.
  Cache(Heap& heap, std::string_view heap_path, const Settings& settings, CacheEnvironment environment = {});

  [[nodiscard]] Heap& heap() const { return heap_; }
  [[nodiscard]] HashMap& items() const { return items_; }
  Ledger& ledger() { return ledger_; }
  Recency& recency() { return recency_; }
  /// Null unless replies wait for the disk.
  Tickets* tickets() { return tickets_ ? &*tickets_ : nullptr; }
  [[nodiscard]] bool evicts() const { return evicts_; }
  void log(std::string_view line) const { environment_.log(line); }

  /// Reads the wall clock, and carries out a flush that has come due.
  UnixTime now() {
    const UnixTime time = environment_.clock();
    ledger_.advance_to(time);
    return time;
  }

  /// Whether every thread could take the CAS values of one request.
  [[nodiscard]] bool has_cas_at_hand() const {
    return ledger_.cas_left() >= max_cas_per_request * thread_count_;
  }

  /// How far the items are over the limit, or would be with `more_bytes`.
  [[nodiscard]] std::uint64_t excess_bytes(std::uint64_t more_bytes = 0) const {
    const std::uint64_t wanted_bytes = items_.memory_bytes() + more_bytes;
    return wanted_bytes - std::min(wanted_bytes, ledger_.limit_bytes());
  }

  /// How far one thread's stores may pass the limit before it admits no more: a thirty-second for them all.
  [[nodiscard]] std::uint64_t allowed_debt_bytes() const {
    return ledger_.limit_bytes() / 32 / thread_count_;
  }

  /// Whether it holds the largest item, and the heap holds it.
  [[nodiscard]] bool can_take_limit(std::uint64_t limit_bytes) const {
    return limit_bytes >= least_limit_bytes_ && limit_bytes <= largest_limit_bytes_;
  }

  /// Whether the heap is still being read from the disk, so that a sweep would wait for most of it.
  [[nodiscard]] bool is_loading() const { return is_loading_.load(std::memory_order_relaxed); }
  void note_loaded() { is_loading_.store(false); }

  /// Where the next search for room starts.
  std::atomic<std::uint64_t>& eviction_cursor() { return eviction_cursor_; }

  /// Tells the crawler when it will find something to reclaim.
  void note_expiry(UnixTime at) {
    if (at == never) return;
    UnixTime old = first_expiry_.load(std::memory_order_relaxed);
    while (at < old && !first_expiry_.compare_exchange_weak(old, at)) continue;
  }
  /// True, once, when an item has expired since the last time.
  bool take_due_expiry(UnixTime now);

  /// Tells the upkeep how much memory new items have taken, whatever was freed for them.
  void note_growth(std::uint64_t size_bytes) {
    growth_bytes_.fetch_add(size_bytes, std::memory_order_relaxed);
  }
  /// True, once, when they have taken this much since the last time.
  bool take_growth(std::uint64_t size_bytes);

  /// From here on changes are refused. The first call logs why.
  void note_failure(const std::exception& failure);
  [[nodiscard]] bool has_failed() const { return has_failed_.load(std::memory_order_acquire); }
  /// For clients, once it has failed.
  [[nodiscard]] std::string_view failure_reason() const { return failure_reason_; }

 private:
  static constexpr std::uint64_t max_cas_per_request = 4;

  void choose_limit(const Settings& settings, std::string_view heap_path);

  Heap& heap_;
  CacheEnvironment environment_;
  Ledger ledger_;
  HashMap& items_;
  Recency recency_;
  std::optional<Tickets> tickets_;
  bool evicts_;
  std::uint64_t least_limit_bytes_;
  std::uint64_t largest_limit_bytes_;
  std::uint64_t thread_count_;
  std::atomic<bool> is_loading_ = false;
  /// Nothing is known of the items from before the start.
  std::atomic<UnixTime> first_expiry_ = long_ago;
  std::atomic<bool> has_failed_ = false;
  std::once_flag first_failure_;
  std::string_view failure_reason_;
  alignas(line_bytes) std::atomic<std::uint64_t> eviction_cursor_ = 0;
  std::atomic<std::uint64_t> growth_bytes_ = 0;
};

}  // namespace perdure::server
