#include "heap/allocator/allocator.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/prefetch.hpp"
#include "heap/core.hpp"
#include "heap/engines/incll/external_log.hpp"
#include "heap/transactions/journal.hpp"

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

[[gnu::always_inline]] inline BlockRef take_block(Slab* slab, Space space) {
  const std::optional<std::uint32_t> index = slab == nullptr ? std::nullopt : slab->take();
  if (!index) return {};
  return {slab->offset + std::uint64_t{*index} * slab->block_size_bytes, slab->block_size_bytes, slab, *index,
          space};
}

/// A commit ends with a fence, so the misses of one transaction never overlap with those of the next.
void prefetch_for_commit(const std::byte* base, const BlockRef& block) {
  constexpr std::uint64_t max_prefetched_bytes = 8 * line_bytes;
  if (block.slab == nullptr) return;
  prefetch_line<Prefetch::to_write>(&(*block.slab->allocated)[place_of(block.index).word]);
  const Offset next = block.offset + block.size_bytes;
  const Offset end = next + std::min(block.size_bytes, max_prefetched_bytes);
  for (Offset line = align_up(next, line_bytes); line < end; line += line_bytes)
    prefetch_line<Prefetch::to_write>(base + line);
}

/// An exclusive transaction commits with no other writer about, and so needs no atomic operations.
bool is_alone(const ThreadState& thread) { return thread.journal != nullptr && !thread.is_concurrent; }

bool is_allocated(const ThreadState& thread, Offset block, bool is_stored_as_allocated) {
  return thread.journal == nullptr ? is_stored_as_allocated
                                   : thread.journal->is_allocated(block, is_stored_as_allocated);
}

}  // namespace

Allocator::Allocator(std::string heap_path, Region& region, Loader& loader, ChunkEvents& events)
    : heap_path_(std::move(heap_path)),
      region_(region),
      table_(region, loader, events, mutex_),
      pool_(heap_path_, region, loader, table_) {}

Offset Allocator::allocate(ThreadState& thread, Space space, std::uint64_t size_bytes,
                           std::uint64_t alignment) {
  if (size_bytes > region_.max_size_bytes()) return 0;
  size_bytes = std::max<std::uint64_t>(size_bytes, 1);
  const std::uint64_t aligned_bytes = align_up(size_bytes, alignment);
  BlockRef block;
  if (aligned_bytes <= largest_class_bytes && alignment <= slab_page_bytes) {
    block = take_block(cached_slab(thread, space, aligned_bytes), space);
  }
  if (block.offset == 0) block = reserve_slowly(thread, space, aligned_bytes, alignment);
  if (block.offset == 0) return 0;
  if (thread.external_log != nullptr) thread.external_log->skip(block.offset, size_bytes);
  if (thread.journal != nullptr) {
    prefetch_for_commit(region_.base(), block);
    thread.journal->add_block(block, size_bytes);
  } else {
    store_in_section(thread, block, true);
    if (space != Space::watched) thread.dirty.add(block.offset, size_bytes);
  }
  return block.offset;
}

inline Offset Allocator::store_state(ThreadState& thread, const BlockRef& block, bool is_allocated) noexcept {
  if (block.slab == nullptr) [[unlikely]] {
    store_huge_state(thread, block, is_allocated);
    return 0;
  }
  const auto [word, bit] = place_of(block.index);
  std::atomic<std::uint64_t>& stored = (*block.slab->allocated)[word];
  if (thread.external_log != nullptr)
    thread.external_log->save(thread, region_.offset_of(&stored), word_bytes);
  if (is_alone(thread)) {
    const std::uint64_t bits = stored.load(std::memory_order_relaxed);
    stored.store(is_allocated ? bits | bit : bits & ~bit, std::memory_order_relaxed);
  } else if (is_allocated) {
    stored.fetch_or(bit, std::memory_order_relaxed);
  } else {
    stored.fetch_and(~bit, std::memory_order_relaxed);
  }
  return region_.offset_of(&stored);
}

void Allocator::store_huge_state(ThreadState& thread, const BlockRef& block, bool is_allocated) noexcept {
  const std::lock_guard lock(mutex_);
  const std::uint64_t first = chunk_of(block.offset);
  const std::uint64_t count = block.size_bytes / chunk_bytes;
  if (thread.external_log != nullptr) thread.external_log->save_state(block, is_allocated);
  if (!is_allocated) return table_.set(thread, first, count, {ChunkRole::retired});
  table_.set(thread, first, 1, {ChunkRole::huge_head, block.space});
  if (count > 1) table_.set(thread, first + 1, count - 1, {ChunkRole::huge_tail, block.space});
}

inline Offset Allocator::count_allocated(ThreadState& thread, std::uint64_t added_bytes) noexcept {
  std::atomic<std::uint64_t>& counter = region_.superblock().allocated_bytes.shard_for(thread.index);
  if (thread.external_log != nullptr) thread.external_log->save(thread, counter_word(thread), word_bytes);
  if (is_alone(thread)) {
    counter.store(counter.load(std::memory_order_relaxed) + added_bytes, std::memory_order_relaxed);
  } else {
    counter.fetch_add(added_bytes, std::memory_order_relaxed);
  }
  return counter_word(thread);
}

inline void Allocator::store_in_section(ThreadState& thread, const BlockRef& block,
                                        bool is_allocated) noexcept {
  if (const Offset word = store_state(thread, block, is_allocated)) thread.dirty.add(word, word_bytes);
  thread.dirty.add(count_allocated(thread, is_allocated ? block.size_bytes : -block.size_bytes), word_bytes);
}

std::uint64_t Allocator::commit(ThreadState& thread, std::span<const BlockRef> allocated,
                                std::span<const BlockRef> freed,
                                FunctionRef<void(Offset)> on_change) noexcept {
  std::uint64_t added_bytes = 0;
  for (const BlockRef& block : allocated) {
    if (const Offset word = store_state(thread, block, true)) on_change(word);
    added_bytes += block.size_bytes;
  }
  for (const BlockRef& block : freed) {
    if (const Offset word = store_state(thread, block, false)) on_change(word);
    added_bytes -= block.size_bytes;
  }
  if (added_bytes != 0) on_change(count_allocated(thread, added_bytes));
  return added_bytes;
}

BlockRef Allocator::reserve_slowly(ThreadState& thread, Space space, std::uint64_t size_bytes,
                                   std::uint64_t alignment) {
  const std::lock_guard lock(mutex_);
  if (const BlockRef block = reserve_locked(thread, space, size_bytes, alignment); block.offset != 0)
    return block;
  gather_free_memory(thread);
  const BlockRef block = reserve_locked(thread, space, size_bytes, alignment);
  if (block.offset != 0 || size_bytes > largest_class_bytes || is_huge(size_bytes, alignment)) return block;
  // The last room may be in the cache of a thread that is idle or gone. The mutex keeps it cached.
  return take_block(pool_.find_cached_with_room(space, class_bytes(class_of(size_bytes))), space);
}

BlockRef Allocator::reserve_locked(ThreadState& thread, Space space, std::uint64_t size_bytes,
                                   std::uint64_t alignment) {
  if (is_huge(size_bytes, alignment)) {
    const std::uint64_t count = divide_up(size_bytes, chunk_bytes);
    const std::optional<std::uint64_t> first = table_.claim(thread, count, {ChunkRole::retired, space});
    if (!first) return {};
    huge_chunks_[*first] = count;
    return {.offset = *first * chunk_bytes, .size_bytes = count * chunk_bytes, .space = space};
  }
  if (size_bytes > largest_class_bytes) {
    Slab* const run = pool_.acquire(thread, space, align_up(size_bytes, slab_page_bytes));
    const BlockRef block = take_block(run, space);
    if (run != nullptr) pool_.release(thread, *run);
    return block;
  }
  Slab*& cached = cached_slab(thread, space, size_bytes);
  if (cached != nullptr) pool_.release(thread, *std::exchange(cached, nullptr));
  cached = pool_.acquire(thread, space, class_bytes(class_of(size_bytes)));
  return take_block(cached, space);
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

BlockRef Allocator::find(ThreadState& thread, Offset block) {
  if (block >= region_.superblock().chunk_count() * chunk_bytes) refuse_free(block);
  const ChunkEntry entry = region_.superblock().entry(chunk_of(block));
  if (entry.role != ChunkRole::paged) return find_huge(thread, block);
  Slab* const slab = adopted_slab_of(thread, block);
  if (slab == nullptr || slab->state.load(std::memory_order_relaxed) == Slab::State::unused)
    refuse_free(block);
  const std::uint32_t index = index_in(*slab, block);
  if (index >= slab->capacity || slab->offset + std::uint64_t{index} * slab->block_size_bytes != block) {
    refuse_free(block);
  }
  const auto [word, bit] = place_of(index);
  if (!is_allocated(thread, block, ((*slab->allocated)[word].load(std::memory_order_relaxed) & bit) != 0)) {
    refuse_free(block);
  }
  return {block, slab->block_size_bytes, slab, index, entry.space};
}

BlockRef Allocator::find_huge(ThreadState& thread, Offset block) {
  const std::uint64_t first = chunk_of(block);
  const ChunkEntry entry = region_.superblock().entry(first);
  if (block % chunk_bytes != 0 || !is_allocated(thread, block, entry.role == ChunkRole::huge_head))
    refuse_free(block);
  const std::lock_guard lock(mutex_);
  if (entry.role == ChunkRole::huge_head)
    huge_chunks_[first] = huge_block_chunks(region_.superblock(), first);
  return {.offset = block, .size_bytes = huge_chunks_.at(first) * chunk_bytes, .space = entry.space};
}

std::uint64_t Allocator::free_stored(ThreadState& thread, Offset block, bool may_have_readers) {
  BlockRef found = find(thread, block);
  note_freed(thread, found.size_bytes);
  if (thread.journal == nullptr) {
    store_in_section(thread, found, false);
    return found.size_bytes;
  }
  found.may_have_readers = may_have_readers;
  thread.journal->free_block(found);
  return 0;
}

void Allocator::reuse(ThreadState& thread, Offset block) noexcept {
  if (thread.external_log == nullptr) return reuse_now(thread, block);
  thread.external_log->note(thread.epoch_work.freed, block);
}

void Allocator::reuse_now(ThreadState& thread, Offset block) noexcept {
  Slab* const slab = slab_of(block);
  if (slab == nullptr) {
    const std::lock_guard lock(mutex_);
    const auto huge = huge_chunks_.extract(chunk_of(block));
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
