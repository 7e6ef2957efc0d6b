#pragma once

#include <bit>
#include <cstdint>

#include "heap/layout.hpp"

namespace perdure::detail {

/// A paged chunk has 64 of these, so one word says which are free. The first holds its header.
inline constexpr std::uint64_t slab_page_bytes = 32 * kib;
inline constexpr std::uint32_t pages_per_chunk = chunk_bytes / slab_page_bytes;

inline constexpr std::uint64_t smallest_block_bytes = 16;
/// Larger blocks take a run of pages each.
inline constexpr std::uint64_t largest_class_bytes = 128 * kib;
/// Larger blocks are huge, and take whole chunks.
inline constexpr std::uint64_t largest_run_bytes = chunk_bytes - slab_page_bytes;

/// Sizes step by 16 up to 256, and then eight times to each doubling, so a block wastes at most an eighth.
/// A size that is a multiple of a power of two gets a class that is one too, which gives alignment.
inline constexpr std::uint32_t class_count = 88;

/// For sizes from 1 to `largest_class_bytes`.
constexpr std::uint32_t class_of(std::uint64_t size_bytes) {
  const std::uint64_t last = size_bytes - 1;
  if (last < 256) return static_cast<std::uint32_t>(last / 16);
  const auto step_bits = static_cast<std::uint32_t>(std::bit_width(last)) - 4;
  return 8 * (step_bits - 4) + static_cast<std::uint32_t>(last >> step_bits);
}

constexpr std::uint32_t class_bytes(std::uint32_t size_class) {
  if (size_class < 16) return 16 * (size_class + 1);
  return (size_class % 8 + 9) << (size_class / 8 + 3);
}

/// The size of the block that a request for this many bytes gets, unless its alignment needs more.
constexpr std::uint64_t block_bytes_for(std::uint64_t size_bytes) {
  if (size_bytes <= largest_class_bytes) return class_bytes(class_of(size_bytes));
  return align_up(size_bytes, size_bytes <= largest_run_bytes ? slab_page_bytes : chunk_bytes);
}

/// The fewest pages that blocks of this size fill to within a sixteenth.
constexpr std::uint32_t slab_pages_for(std::uint64_t size_bytes) {
  auto pages = static_cast<std::uint32_t>(divide_up(size_bytes, slab_page_bytes));
  while (pages * slab_page_bytes % size_bytes > pages * slab_page_bytes / 16) ++pages;
  return pages;
}

static_assert(class_of(largest_class_bytes) == class_count - 1 &&
              class_bytes(class_count - 1) == largest_class_bytes);

}  // namespace perdure::detail
