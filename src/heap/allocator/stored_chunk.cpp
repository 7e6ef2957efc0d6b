#include "heap/allocator/stored_chunk.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace perdure::detail {
namespace {

bool is_set(const BlockBits& bits, std::uint64_t index) {
  return (bits[index / 64].load(std::memory_order_relaxed) >> (index % 64) & 1) != 0;
}

bool has_bits_from(const BlockBits& bits, std::uint64_t first) {
  for (std::uint64_t word = first / 64; word < bits.size(); ++word) {
    if (bits[word].load(std::memory_order_relaxed) >> (word == first / 64 ? first % 64 : 0) != 0) return true;
  }
  return false;
}

bool has_possible_shape(const PageEntry& entry, std::uint32_t page) {
  const std::uint64_t size_bytes = entry.block_size_bytes;
  if (entry.first_page != page || entry.page_count > pages_per_chunk - page) return false;
  if (size_bytes > largest_class_bytes) return size_bytes == entry.page_count * slab_page_bytes;
  return size_bytes == class_bytes(class_of(size_bytes)) && entry.page_count == slab_pages_for(size_bytes);
}

}  // namespace

std::uint64_t huge_block_chunks(const Superblock& superblock, std::uint64_t head) {
  std::uint64_t end = head + 1;
  while (end < superblock.chunk_count() && superblock.entry(end).role == ChunkRole::huge_tail) ++end;
  return end - head;
}

std::optional<Block> block_containing(std::byte* base, Offset offset) {
  const Superblock& superblock = superblock_at(base);
  std::uint64_t chunk = chunk_of(offset);
  if (chunk >= superblock.chunk_count()) return std::nullopt;
  while (chunk > 0 && superblock.entry(chunk).role == ChunkRole::huge_tail) --chunk;
  const ChunkRole role = superblock.entry(chunk).role;
  if (role == ChunkRole::huge_head) {
    return Block{chunk * chunk_bytes, huge_block_chunks(superblock, chunk) * chunk_bytes};
  }
  if (role != ChunkRole::paged || chunk != chunk_of(offset)) return std::nullopt;

  const ChunkHeader& header = chunk_header(base, chunk);
  const PageEntry entry = header.pages[offset % chunk_bytes / slab_page_bytes];
  if (entry.block_size_bytes == 0) return std::nullopt;
  const Offset slab = chunk * chunk_bytes + entry.first_page * slab_page_bytes;
  const std::uint64_t index = (offset - slab) / entry.block_size_bytes;
  if (index >= entry.capacity() || !is_set(header.allocated[entry.first_page], index)) return std::nullopt;
  return Block{slab + index * entry.block_size_bytes, entry.block_size_bytes};
}

std::string find_fault(const ChunkHeader& header) {
  if (header.pages[0] != PageEntry{}) return "its header page is marked as a slab";
  PageEntry slab;
  for (std::uint32_t page = 0; page < pages_per_chunk; ++page) {
    const PageEntry entry = header.pages[page];
    std::uint32_t capacity = 0;
    if (page < slab.first_page + slab.page_count) {
      if (entry != slab) return format_text("page {} disagrees with its slab", page);
    } else if (entry != PageEntry{}) {
      if (entry.block_size_bytes == 0 || !has_possible_shape(entry, page)) {
        return format_text("page {} describes an impossible slab", page);
      }
      slab = entry;
      capacity = entry.capacity();
    }
    if (has_bits_from(header.allocated[page], capacity)) {
      return format_text("page {} has an allocated block that lies in no slab", page);
    }
  }
  return {};
}

void for_each_block(std::byte* base, std::uint64_t chunk, FunctionRef<void(Block)> visit) {
  const ChunkHeader& header = chunk_header(base, chunk);
  for (std::uint32_t page = 1; page < pages_per_chunk; ++page) {
    const PageEntry entry = header.pages[page];
    if (entry.first_page != page) continue;
    const Offset slab = chunk * chunk_bytes + page * slab_page_bytes;
    for (std::uint64_t index = 0; index < entry.capacity(); ++index) {
      if (is_set(header.allocated[page], index))
        visit({slab + index * entry.block_size_bytes, entry.block_size_bytes});
    }
  }
}

}  // namespace perdure::detail
