#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/bytes.hpp"

namespace perdure::server {

/// Each is named as its line of `stats`.
enum class Counter : std::size_t {
  // The network counts these.
  total_connections,
  rejected_connections,
  conn_yields,
  bytes_read,
  bytes_written,
  // The store counts these.
  total_items,
  evictions,
  evicted_unfetched,
  expired_unfetched,
  reclaimed,
  crawler_reclaimed,
  crawler_items_checked,
  // The protocols count the rest.
  cmd_get,
  cmd_set,
  cmd_flush,
  cmd_touch,
  cmd_meta,
  get_hits,
  get_misses,
  get_expired,
  get_flushed,
  delete_misses,
  delete_hits,
  incr_misses,
  incr_hits,
  decr_misses,
  decr_hits,
  cas_misses,
  cas_hits,
  cas_badval,
  touch_hits,
  touch_misses,
  store_too_large,
  store_no_memory,
  count,
};

/// One thread's counts, which any thread may read.
class alignas(line_bytes) Counters {
 public:
  void add(Counter counter, std::uint64_t amount = 1) {
    std::atomic<std::uint64_t>& value = values_[static_cast<std::size_t>(counter)];
    value.store(value.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }

  [[nodiscard]] std::uint64_t get(Counter counter) const {
    return values_[static_cast<std::size_t>(counter)].load(std::memory_order_relaxed);
  }

 private:
  std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(Counter::count)> values_{};
};

}  // namespace perdure::server
