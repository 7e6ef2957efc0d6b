#pragma once

// When each item was last used. It lives outside the heap, so reads log nothing and a restart forgets it.
//
// A note is found from its item's address alone. Items of 2^k bytes or more start at least 2^k apart, so
// there is a table for each k with a note for every 2^k bytes. Only the pages of it that are used take
// memory: 4 to 9 bytes an item.

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/mapping.hpp"
#include "base/prefetch.hpp"
#include "base/threads.hpp"

namespace perdure::server {

/// Greater means more worth keeping. An item that was not used since the start has the least.
class Use {
 public:
  static constexpr std::uint32_t ticks_per_second = 16;
  /// After four years. From then on, items are evicted in the order in which they were stored.
  static constexpr std::uint32_t last_tick = UINT32_MAX / 2;

  Use() = default;
  Use(std::uint32_t tick, bool was_fetched) : word_(tick * 2 + (was_fetched ? 1 : 0)) {}

  [[nodiscard]] bool was_fetched() const { return word_ % 2 != 0; }
  [[nodiscard]] std::uint32_t seconds_before(std::uint32_t tick) const {
    return (tick - std::min(tick, word_ / 2)) / ticks_per_second;
  }
  auto operator<=>(const Use&) const = default;

 private:
  std::uint32_t word_ = 0;
};

/// Any thread may use it, for an item whose key it has locked.
class Recency {
 public:
  explicit Recency(std::uintptr_t heap_address);

  [[nodiscard]] std::uint32_t tick() const;

  /// `value` is a view into the heap, where the key lies just before it.
  [[nodiscard]] Use get(std::string_view key, std::string_view value) {
    return note_of(key, value).load(std::memory_order_relaxed);
  }
  void set(std::string_view key, std::string_view value, Use use) {
    note_of(key, value).store(use, std::memory_order_relaxed);
  }
  void prefetch(std::string_view key, std::string_view value) { prefetch_line(&note_of(key, value)); }

 private:
  using Note = std::atomic<Use>;
  static constexpr unsigned region_bits = 26;
  static constexpr unsigned least_size_bits = 4;
  static constexpr std::uint64_t region_bytes = std::uint64_t{1} << region_bits;

  Note& note_of(std::string_view key, std::string_view value) {
    const std::uint64_t start = reinterpret_cast<std::uintptr_t>(value.data()) - key.size() - heap_address_;
    const auto size_bits = std::clamp(static_cast<unsigned>(std::bit_width((key.size() + value.size()) / 2)),
                                      least_size_bits, region_bits);
    Note* notes = regions_[start / region_bytes].load(std::memory_order_acquire);
    if (notes == nullptr) [[unlikely]] {
      notes = add_region(start / region_bytes);
    }
    // The leading bit keeps the tables of one region apart.
    return notes[(region_bytes + start % region_bytes) >> size_bits];
  }

  Note* add_region(std::uint64_t region);

  std::uintptr_t heap_address_;
  std::vector<std::atomic<Note*>> regions_;
  Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  std::vector<Mapping> mappings_;
};

}  // namespace perdure::server
