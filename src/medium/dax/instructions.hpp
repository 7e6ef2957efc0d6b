#pragma once

// The processor's part in persistence. Each instruction is chosen at run time, so one build runs anywhere.

#include <perdure/options.hpp>

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

namespace perdure::dax {

struct WriteBackInstruction {
  Options::WriteBack name;
  /// Starts writing back `count` lines, from the one that starts at `first`.
  void (*run)(const std::byte* first, std::size_t count) noexcept;
};

struct StreamInstruction {
  std::string_view name;
  /// Copies `count` lines past the cache. `destination` is the start of a line.
  void (*run)(std::byte* destination, const std::byte* source, std::size_t count) noexcept;
};

/// Those that this processor has, the best first. There is always one.
std::vector<WriteBackInstruction> write_back_instructions();

/// Likewise, but arm64 has none: its non-temporal stores are a hint, and may stay in the cache.
std::vector<StreamInstruction> stream_instructions();

/// Waits for this thread's write-backs and streams.
inline void store_fence() noexcept {
#if defined(__x86_64__)
  asm volatile("sfence" ::: "memory");
#else
  asm volatile("dsb sy" ::: "memory");
#endif
}

inline constexpr std::size_t pair_bytes = 2 * word_bytes;

/// Changes an aligned pair of words with one store, so that its line never holds half of the change.
void store_pair(std::byte* destination, const std::byte* source) noexcept;

}  // namespace perdure::dax
