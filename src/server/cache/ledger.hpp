#pragma once

// The state that all items share: CAS values, flushes and the memory limit.
//
// Invariants:
//  1. A CAS value is handed out only below a limit that is durable, and a restart goes on from that limit.
//     So none is handed out twice.
//  2. CAS values rise, so a flush is one number: items below it are gone, and are reclaimed later.
//  3. While a flush picks that number, `flushed_below` waits. So whoever gets the same answer before and
//     after taking a CAS value knows that no flush came between.
//  4. A delayed flush takes effect in memory first. Whoever stores an item after it calls `save_if_changed`
//     in the same section, or a restart would flush that item too.

#include <perdure/hash_map.hpp>
#include <perdure/heap.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "server/cache/stored_item.hpp"

namespace perdure::server {

class Ledger {
 public:
  /// No CAS value is at hand until `reserve_cas`, which adds `cas_range` of them.
  Ledger(Heap& heap, std::string_view heap_path, std::uint64_t cas_range);

  /// Outside a section. Waits for the disk.
  void reserve_cas();
  [[nodiscard]] std::uint64_t cas_left() const {
    const std::uint64_t next = next_cas_.load(std::memory_order_relaxed);
    const std::uint64_t limit = durable_cas_limit_.load(std::memory_order_acquire);
    return next < limit ? limit - next : 0;
  }
  [[nodiscard]] bool is_low_on_cas() const { return cas_left() < cas_range_ / 2; }
  [[nodiscard]] std::uint64_t next_cas() const { return next_cas_.load(); }
  /// Throws if none is left.
  std::uint64_t take_cas();

  [[nodiscard]] std::uint64_t flushed_below() const {
    const std::uint64_t threshold = flushed_below_.load();
    return threshold != being_chosen ? threshold : wait_for_flush();
  }

  /// Carries out a delayed flush that is due. Needs no section.
  void advance_to(UnixTime now) {
    if (is_due(flush_at_.load(std::memory_order_acquire), now)) [[unlikely]] {
      flush_if_due(now);
    }
  }

  [[nodiscard]] std::uint64_t limit_bytes() const { return limit_bytes_.load(std::memory_order_relaxed); }
  /// Needs no section, and is stored by the next `save_if_changed`.
  void set_limit(std::uint64_t limit_bytes);

  [[nodiscard]] bool has_changed() const { return has_changed_.load(); }

  // These need a section.

  void flush(UnixTime at, UnixTime now);
  void save_if_changed() {
    if (has_changed()) [[unlikely]] {
      const std::lock_guard lock(mutex_);
      save();
    }
  }

 private:
  static constexpr std::uint64_t being_chosen = UINT64_MAX;
  static bool is_due(UnixTime at, UnixTime now) { return at != never && at <= now; }

  [[nodiscard]] std::uint64_t wait_for_flush() const;
  void flush_if_due(UnixTime now);
  // These hold the mutex.
  void flush_now();
  void save();

  alignas(line_bytes) std::atomic<std::uint64_t> next_cas_;

  alignas(line_bytes) std::atomic<std::uint64_t> flushed_below_;
  std::atomic<std::uint64_t> durable_cas_limit_;
  std::atomic<std::uint64_t> limit_bytes_;
  std::atomic<UnixTime> flush_at_;
  std::atomic<bool> has_changed_ = false;

  Heap& heap_;
  HashMap& stored_;
  std::uint64_t cas_range_;
  std::mutex mutex_;
  std::uint64_t cas_limit_;
};

}  // namespace perdure::server
