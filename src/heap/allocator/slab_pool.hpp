#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/intrusive_list.hpp"
#include "heap/allocator/chunk_table.hpp"
#include "heap/allocator/slab.hpp"

namespace perdure::detail {

/// The allocator's middle level: cuts paged chunks into slabs, and takes empty slabs back, so that memory
/// moves between sizes and spaces.
///
/// Chunks from before a restart are adopted one at a time, when a free or the search for room reaches
/// them, so opening a heap scans nothing. Callers are in a section and hold the allocator's mutex.
class SlabPool {
 public:
  SlabPool(std::string heap_path, Region& region, Loader& loader, ChunkTable& table);

  /// A slab with room for a block of this size, in state `cached`. Null if the heap is full.
  Slab* acquire(ThreadState& thread, Space space, std::uint64_t block_size_bytes);

  /// Takes back a `cached` slab.
  void release(ThreadState& thread, Slab& slab) noexcept;

  /// Lists or dissolves a slab after a free. Harmless if the slab has changed since.
  void settle(ThreadState& thread, Slab& slab) noexcept;

  /// The slab that starts at this page of an adopted chunk, else null. Needs no lock.
  [[nodiscard]] Slab* slab_at(std::uint64_t chunk, std::uint32_t first_page) const;

  void adopt(ThreadState& thread, std::uint64_t chunk);
  void adopt_all(ThreadState& thread);

  /// Frees the one empty chunk that each space keeps against churn.
  void discard_spares(ThreadState& thread) noexcept;

  /// Zeroes the free pages of adopted chunks, so that the image need not store them.
  void zero_free_pages(ThreadState& thread);

  /// Another thread's cached slab of this size that has room, if any.
  [[nodiscard]] Slab* find_cached_with_room(Space space, std::uint64_t block_size_bytes) const;

 private:
  /// Never deleted while the heap is open, so that a late `settle` is safe.
  struct PagedChunk {
    std::array<Slab, pages_per_chunk> slabs;
    std::atomic<bool> is_adopted = false;
    std::uint64_t index = 0;
    Space space = Space::container;
    std::uint64_t free_pages = 0;
    PagedChunk* next = nullptr;
    PagedChunk* previous = nullptr;
  };

  struct SpaceLists {
    std::array<IntrusiveList<Slab>, class_count> slabs_with_room;
    std::array<IntrusiveList<PagedChunk>, pages_per_chunk> chunks_by_longest_run;
    std::vector<std::uint64_t> unadopted;
    PagedChunk* spare = nullptr;
  };

  SpaceLists& lists_of(Space space) { return spaces_[static_cast<std::size_t>(space)]; }
  [[nodiscard]] PagedChunk* adopted(std::uint64_t chunk) const;
  PagedChunk& state_for(std::uint64_t chunk);
  bool adopt_one_at_hand(ThreadState& thread, Space space);
  bool add_chunk(ThreadState& thread, Space space);
  Slab* take_listed_or_carve(ThreadState& thread, Space space, std::uint64_t block_size_bytes);
  Slab& carve(ThreadState& thread, PagedChunk& chunk, std::uint32_t page_count,
              std::uint64_t block_size_bytes);
  Slab& describe(PagedChunk& chunk, const PageEntry& entry);
  void dissolve(ThreadState& thread, PagedChunk& chunk, Slab& slab) noexcept;
  void set_pages(ThreadState& thread, PagedChunk& chunk, std::uint32_t first, std::uint32_t count,
                 PageEntry entry);
  void set_free_pages(ThreadState& thread, PagedChunk& chunk, std::uint64_t free_pages) noexcept;
  void keep_or_discard_if_empty(ThreadState& thread, PagedChunk& chunk) noexcept;
  void discard(ThreadState& thread, PagedChunk& chunk) noexcept;

  std::string heap_path_;
  Region& region_;
  Loader& loader_;
  ChunkTable& table_;
  std::array<SpaceLists, space_count> spaces_;
  std::vector<std::unique_ptr<PagedChunk>> owned_chunks_;
  Mapping chunk_index_;  ///< An atomic `PagedChunk*` for each chunk that the heap can have.
};

}  // namespace perdure::detail
