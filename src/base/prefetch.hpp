#pragma once

namespace perdure {

enum class Prefetch { to_read, to_write, to_outer_cache };

/// Starts fetching the line of `address`, which need not be mapped.
template <Prefetch kind = Prefetch::to_read>
[[gnu::always_inline]] inline void prefetch_line(const void* address) {
  __builtin_prefetch(address, kind == Prefetch::to_write ? 1 : 0, kind == Prefetch::to_outer_cache ? 2 : 3);
  // g++ takes a function that only prefetches for one that does nothing, and drops the calls to it.
  asm volatile("");
}

}  // namespace perdure
