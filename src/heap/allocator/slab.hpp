#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>

#include "heap/allocator/stored_chunk.hpp"

namespace perdure::detail {

/// What this process knows of a slab beyond what is stored. The plain fields change only under the
/// allocator's mutex, while the slab has no blocks.
struct alignas(line_bytes) Slab {
  enum class State : std::uint8_t {
    unused,
    cached,  ///< One thread allocates from it, without a lock.
    listed,  ///< It has room, and waits in a list.
    full,    ///< In no list. The next free lists it.
  };

  /// Set for blocks that are allocated, or retired and not yet reusable.
  BlockBits taken{};
  BlockBits* allocated = nullptr;  ///< The stored bitmap.
  Offset offset = 0;
  std::uint32_t block_size_bytes = 0;
  std::uint32_t capacity = 0;
  std::atomic<std::uint32_t> search_start = 0;
  std::atomic<State> state = State::unused;
  Slab* next = nullptr;
  Slab* previous = nullptr;

  [[nodiscard]] std::uint32_t word_count() const { return (capacity + 63) / 64; }

  [[nodiscard]] std::uint64_t free_bits(std::uint32_t word) const {
    const std::uint32_t blocks = capacity - 64 * word;
    return ~taken[word].load() & (blocks >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << blocks) - 1);
  }

  [[nodiscard]] bool is_empty() const {
    return std::all_of(taken.begin(), taken.begin() + word_count(),
                       [](const auto& word) { return word.load() == 0; });
  }

  [[nodiscard]] std::uint32_t taken_count() const {
    std::uint32_t count = 0;
    for (std::uint32_t word = 0; word < word_count(); ++word) count += std::popcount(taken[word].load());
    return count;
  }

  [[nodiscard]] bool has_room() const {
    for (std::uint32_t word = 0; word < word_count(); ++word) {
      if (free_bits(word) != 0) return true;
    }
    return false;
  }

  /// Takes a block, and returns its index.
  std::optional<std::uint32_t> take() {
    std::uint32_t word = search_start.load(std::memory_order_relaxed);
    for (std::uint32_t left = word_count(); left != 0;
         --left, word = word + 1 == word_count() ? 0 : word + 1) {
      while (const std::uint64_t bits = free_bits(word)) {
        const auto index = static_cast<std::uint32_t>(std::countr_zero(bits));
        const std::uint64_t bit = std::uint64_t{1} << index;
        if ((taken[word].fetch_or(bit) & bit) != 0) continue;
        search_start.store(word, std::memory_order_relaxed);
        return 64 * word + index;
      }
    }
    return std::nullopt;
  }
};

/// A thread's cache: the slab that it allocates from, for each space and size class. It holds no blocks,
/// so a crash has nothing to give back.
using SlabCache = std::array<std::array<Slab*, class_count>, space_count>;

}  // namespace perdure::detail
