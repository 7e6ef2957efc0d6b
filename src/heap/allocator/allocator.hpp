#pragma once

// Threads: any number at once, each inside a section. Small blocks come from the thread's own slab and go
// back to any slab with atomic bit operations. All else happens under one mutex, whose holder waits for no
// section and no checkpoint.
//
// Crash invariants:
//  1. The stored truth is the chunk table, the page entries and the allocation bitmaps. They change in the
//     caller's section, so a block and the pointer to it become durable together.
//  2. Caches and lists are derived from that truth, and own no block.
//  3. A free chunk is all zeros, in memory and on the disk.

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "heap/allocator/chunk_table.hpp"
#include "heap/allocator/slab_pool.hpp"

namespace perdure::detail {

class Allocator {
 public:
  static constexpr std::uint64_t max_alignment = chunk_bytes;

  Allocator(std::string heap_path, Region& region, Loader& loader, ChunkEvents& events);

  /// A new block, declared for this section, or 0 if the heap is full. `alignment` is a power of two.
  Offset allocate(ThreadState& thread, Space space, std::uint64_t size_bytes, std::uint64_t alignment);

  /// Whether `allocate` gives such a block whole chunks, which start as zeros.
  static bool is_huge(std::uint64_t size_bytes, std::uint64_t alignment) {
    return size_bytes > largest_run_bytes || alignment > slab_page_bytes;
  }

  /// Throws, and changes nothing, unless `block` is the start of an allocated block.
  void deallocate(ThreadState& thread, Offset block) {
    retire(thread, block);
    reuse(thread, block);
  }

  [[noreturn]] void refuse_free(Offset block) const;

  /// For destructors, which have nobody to tell: leaves a block that it cannot free.
  void try_deallocate(ThreadState& thread, Offset block) noexcept;

  /// The two halves of `deallocate`. Between them the block is free after a crash, but keeps its content.
  /// `retire` returns its size.
  std::uint64_t retire(ThreadState& thread, Offset block);
  void reuse(ThreadState& thread, Offset block) noexcept;

  /// Whether moving this block elsewhere would help to empty its slab.
  bool is_in_sparse_slab(ThreadState& thread, Offset block);

  /// Takes back the slabs of a thread that has ended.
  void release_cache(ThreadState& thread, SlabCache& cache) noexcept;

  /// Frees every chunk that it can, and zeroes the free pages of the rest.
  void trim(ThreadState& thread);

  /// The size of the chunks in use. Needs no section.
  [[nodiscard]] std::uint64_t heap_bytes() const { return table_.used_bytes(); }

 private:
  Offset allocate_slowly(ThreadState& thread, Space space, std::uint64_t size_bytes, std::uint64_t alignment);
  Offset allocate_locked(ThreadState& thread, Space space, std::uint64_t size_bytes, std::uint64_t alignment);
  Offset take_block(ThreadState& thread, Slab& slab) noexcept;
  void release_cache_locked(ThreadState& thread, SlabCache& cache) noexcept;
  void gather_free_memory(ThreadState& thread);
  std::uint64_t retire_huge(ThreadState& thread, Offset block);
  void count_allocated(ThreadState& thread, std::uint64_t added_bytes) noexcept;
  [[nodiscard]] Slab* slab_of(Offset block) const;
  Slab* adopted_slab_of(ThreadState& thread, Offset block);

  std::string heap_path_;
  Region& region_;
  std::mutex mutex_;
  ChunkTable table_;
  SlabPool pool_;
  std::map<std::uint64_t, std::uint64_t> retired_huge_chunks_;  ///< First chunk to count.
};

}  // namespace perdure::detail
