#pragma once

// The stored side of the allocator: all that there is to know about blocks after a restart.

#include <perdure/detail/function_ref.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "heap/allocator/size_classes.hpp"

namespace perdure::detail {

inline constexpr std::size_t max_blocks_per_slab = slab_page_bytes / smallest_block_bytes;
using BlockBits = std::array<std::atomic<std::uint64_t>, max_blocks_per_slab / 64>;

/// A slab is a run of pages cut into equal blocks. Each of its pages has the same entry.
struct PageEntry {
  std::uint32_t block_size_bytes = 0;  ///< 0 if the page is free.
  std::uint16_t first_page = 0;
  std::uint16_t page_count = 0;

  [[nodiscard]] std::uint32_t capacity() const {
    return static_cast<std::uint32_t>(page_count * slab_page_bytes / block_size_bytes);
  }
  bool operator==(const PageEntry&) const = default;
};

/// The first page of a paged chunk. Bitmaps, and not free lists: freeing writes nothing to the block,
/// and a double free shows.
struct ChunkHeader {
  std::array<PageEntry, pages_per_chunk> pages;
  std::array<BlockBits, pages_per_chunk> allocated;  ///< By a slab's first page.
};
static_assert(sizeof(ChunkHeader) <= slab_page_bytes);

inline ChunkHeader& chunk_header(std::byte* base, std::uint64_t chunk) {
  return *reinterpret_cast<ChunkHeader*>(base + chunk * chunk_bytes);
}

struct Block {
  Offset offset;
  std::uint64_t size_bytes;
};

/// The allocated block that holds `offset`, if any. Its chunk is loaded, and nobody is freeing it.
std::optional<Block> block_containing(std::byte* base, Offset offset);

/// The number of chunks of the huge block that starts at `head`.
std::uint64_t huge_block_chunks(const Superblock& superblock, std::uint64_t head);

/// What is wrong with a chunk's header. Empty if nothing is.
std::string find_fault(const ChunkHeader& header);

/// Visits the allocated blocks of a paged chunk whose header has no fault.
void for_each_block(std::byte* base, std::uint64_t chunk, FunctionRef<void(Block)> visit);

}  // namespace perdure::detail
