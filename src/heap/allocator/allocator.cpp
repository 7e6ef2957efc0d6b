#include "heap/allocator/allocator.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace perdure::detail {
namespace {

Slab*& cached_slab(ThreadState& thread, Space space, std::uint64_t size_bytes) {
  return thread.slabs[static_cast<std::size_t>(space)][class_of(size_bytes)];
}

struct BitPlace {
  std::uint32_t word;
  std::uint64_t bit;
};

BitPlace place_of(std::uint32_t index) { return {index / 64, std::uint64_t{1} << (index % 64)}; }

std::uint32_t index_in(const Slab& slab, Offset block) {
  return static_cast<std::uint32_t>(block - slab.offset) / slab.block_size_bytes;
}

}  // namespace

Allocator::Allocator(std::string heap_path, Region& region, Loader& loader, ChunkEvents& events)
    : heap_path_(std::move(heap_path)),
      region_(region),
      table_(region, loader, events),
      pool_(heap_path_, region, loader, table_) {}

Offset Allocator::allocate(ThreadState& thread, Space space, std::uint64_t size_bytes,
                           std::uint64_t alignment) {
  if (size_bytes > region_.max_size_bytes()) return 0;
  size_bytes = std::max<std::uint64_t>(size_bytes, 1);
  const std::uint64_t aligned_bytes = align_up(size_bytes, alignment);
  Offset block = 0;
  if (aligned_bytes <= largest_class_bytes && alignment <= slab_page_bytes) {
    if (Slab* const slab = cached_slab(thread, space, aligned_bytes)) block = take_block(thread, *slab);
  }
  if (block == 0) block = allocate_slowly(thread, space, aligned_bytes, alignment);
  if (block != 0 && space != Space::watched) thread.dirty.add(block, size_bytes);
  return block;
}

Offset Allocator::take_block(ThreadState& thread, Slab& slab) noexcept {
  const std::optional<std::uint32_t> index = slab.take();
  if (!index) return 0;
  const auto [word, bit] = place_of(*index);
  std::atomic<std::uint64_t>& stored = (*slab.allocated)[word];
  thread.dirty.add(region_.offset_of(&stored), sizeof stored);
  stored.fetch_or(bit, std::memory_order_relaxed);
  count_allocated(thread, slab.block_size_bytes);
  return slab.offset + std::uint64_t{*index} * slab.block_size_bytes;
}

void Allocator::count_allocated(ThreadState& thread, std::uint64_t added_bytes) noexcept {
  std::atomic<std::uint64_t>& counter = region_.superblock().allocated_bytes.shard_for(thread.index);
  thread.dirty.add(region_.offset_of(&counter), sizeof counter);
  counter.fetch_add(added_bytes, std::memory_order_relaxed);
}

Offset Allocator::allocate_slowly(ThreadState& thread, Space space, std::uint64_t size_bytes,
                                  std::uint64_t alignment) {
  const std::lock_guard lock(mutex_);
  if (const Offset block = allocate_locked(thread, space, size_bytes, alignment)) return block;
  gather_free_memory(thread);
  if (const Offset block = allocate_locked(thread, space, size_bytes, alignment)) return block;
  if (size_bytes > largest_class_bytes || is_huge(size_bytes, alignment)) return 0;
  // The last room may be in the cache of a thread that is idle or gone. The mutex keeps it cached.
  Slab* const slab = pool_.find_cached_with_room(space, class_bytes(class_of(size_bytes)));
  return slab == nullptr ? 0 : take_block(thread, *slab);
}

Offset Allocator::allocate_locked(ThreadState& thread, Space space, std::uint64_t size_bytes,
                                  std::uint64_t alignment) {
  if (is_huge(size_bytes, alignment)) {
    const std::uint64_t count = divide_up(size_bytes, chunk_bytes);
    const std::optional<std::uint64_t> first = table_.claim(thread, count, ChunkRole::huge_head, space);
    if (!first) return 0;
    count_allocated(thread, count * chunk_bytes);
    return *first * chunk_bytes;
  }
  if (size_bytes > largest_class_bytes) {
    Slab* const run = pool_.acquire(thread, space, align_up(size_bytes, slab_page_bytes));
    if (run == nullptr) return 0;
    const Offset block = take_block(thread, *run);
    pool_.release(thread, *run);
    return block;
  }
  Slab*& cached = cached_slab(thread, space, size_bytes);
  if (cached != nullptr) pool_.release(thread, *std::exchange(cached, nullptr));
  cached = pool_.acquire(thread, space, class_bytes(class_of(size_bytes)));
  return cached == nullptr ? 0 : take_block(thread, *cached);
}

void Allocator::release_cache(ThreadState& thread, SlabCache& cache) noexcept {
  const std::lock_guard lock(mutex_);
  release_cache_locked(thread, cache);
}

void Allocator::release_cache_locked(ThreadState& thread, SlabCache& cache) noexcept {
  for (auto& slabs : cache) {
    for (Slab*& cached : slabs) {
      if (cached != nullptr) pool_.release(thread, *std::exchange(cached, nullptr));
    }
  }
}

void Allocator::gather_free_memory(ThreadState& thread) {
  release_cache_locked(thread, thread.slabs);
  pool_.adopt_all(thread);
  pool_.discard_spares(thread);
  table_.discard_chunks_retired_before_restart(thread);
}

void Allocator::trim(ThreadState& thread) {
  const std::lock_guard lock(mutex_);
  gather_free_memory(thread);
  pool_.zero_free_pages(thread);
}

Slab* Allocator::slab_of(Offset block) const {
  const std::uint64_t chunk = chunk_of(block);
  if (pool_.slab_at(chunk, 0) == nullptr) return nullptr;
  return pool_.slab_at(
      chunk, chunk_header(region_.base(), chunk).pages[block % chunk_bytes / slab_page_bytes].first_page);
}

Slab* Allocator::adopted_slab_of(ThreadState& thread, Offset block) {
  if (Slab* const slab = slab_of(block)) return slab;
  const std::lock_guard lock(mutex_);
  pool_.adopt(thread, chunk_of(block));
  return slab_of(block);
}

bool Allocator::is_in_sparse_slab(ThreadState& thread, Offset block) {
  if (region_.superblock().entry(chunk_of(block)).role != ChunkRole::paged) return false;
  const Slab* const slab = adopted_slab_of(thread, block);
  // A cached slab is where moved blocks go.
  return slab != nullptr && slab->state.load() == Slab::State::listed &&
         slab->taken_count() < slab->capacity * 3 / 4;
}

void Allocator::refuse_free(Offset block) const {
  fail(ErrorCode::invalid_argument,
       "{}: cannot free {:#x}: it is not the start of an allocated block of this heap. Was it freed twice?",
       heap_path_, region_.address() + block);
}

void Allocator::try_deallocate(ThreadState& thread, Offset block) noexcept {
  try {
    deallocate(thread, block);
  } catch (const std::exception&) {
    return;
  }
}

std::uint64_t Allocator::retire(ThreadState& thread, Offset block) {
  if (block >= region_.superblock().chunk_count() * chunk_bytes) refuse_free(block);
  if (region_.superblock().entry(chunk_of(block)).role != ChunkRole::paged) return retire_huge(thread, block);
  Slab* const slab = adopted_slab_of(thread, block);
  if (slab == nullptr || slab->state.load(std::memory_order_relaxed) == Slab::State::unused)
    refuse_free(block);
  const std::uint32_t index = index_in(*slab, block);
  if (index >= slab->capacity || slab->offset + std::uint64_t{index} * slab->block_size_bytes != block) {
    refuse_free(block);
  }
  const auto [word, bit] = place_of(index);
  std::atomic<std::uint64_t>& stored = (*slab->allocated)[word];
  thread.dirty.add(region_.offset_of(&stored), sizeof stored);
  if ((stored.fetch_and(~bit, std::memory_order_relaxed) & bit) == 0) refuse_free(block);
  count_allocated(thread, -std::uint64_t{slab->block_size_bytes});
  return slab->block_size_bytes;
}

std::uint64_t Allocator::retire_huge(ThreadState& thread, Offset block) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t first = chunk_of(block);
  if (block % chunk_bytes != 0 || region_.superblock().entry(first).role != ChunkRole::huge_head)
    refuse_free(block);
  const std::uint64_t count = huge_block_chunks(region_.superblock(), first);
  retired_huge_chunks_.emplace(first, count);
  table_.set(thread, first, count, {ChunkRole::retired});
  count_allocated(thread, -(count * chunk_bytes));
  return count * chunk_bytes;
}

void Allocator::reuse(ThreadState& thread, Offset block) noexcept {
  Slab* const slab = slab_of(block);
  if (slab == nullptr) {
    const std::lock_guard lock(mutex_);
    const auto huge = retired_huge_chunks_.extract(chunk_of(block));
    table_.discard(thread, huge.key(), huge.mapped());
    return;
  }
  const auto [word, bit] = place_of(index_in(*slab, block));
  // From here the slab may be dissolved and made anew by others, so only its state is read.
  const bool may_be_empty = slab->taken[word].fetch_and(~bit) == bit;
  const Slab::State state = slab->state.load();
  if (state == Slab::State::full || (state == Slab::State::listed && may_be_empty)) {
    const std::lock_guard lock(mutex_);
    pool_.settle(thread, *slab);
  }
}

}  // namespace perdure::detail
