#include "heap/allocator/slab_pool.hpp"

#include <bit>
#include <utility>

#include "base/error.hpp"

namespace perdure::detail {
namespace {

constexpr std::uint64_t all_pages_free = ~std::uint64_t{1};

std::uint64_t page_mask(std::uint32_t first, std::uint32_t count) {
  return ((std::uint64_t{1} << count) - 1) << first;
}

std::uint32_t longest_run(std::uint64_t bits) {
  std::uint32_t length = 0;
  for (; bits != 0; bits &= bits >> 1) ++length;
  return length;
}

std::uint32_t first_run(std::uint64_t bits, std::uint32_t length) {
  for (; length > 1; --length) bits &= bits >> 1;
  return static_cast<std::uint32_t>(std::countr_zero(bits));
}

template <class T>
std::atomic<T*>& pointer_in(const Mapping& table, std::uint64_t index) {
  return reinterpret_cast<std::atomic<T*>*>(table.data())[index];
}

}  // namespace

SlabPool::SlabPool(std::string heap_path, Region& region, Loader& loader, ChunkTable& table)
    : heap_path_(std::move(heap_path)),
      region_(region),
      loader_(loader),
      table_(table),
      chunk_index_(region.max_size_bytes() / chunk_bytes * sizeof(void*)) {
  const Superblock& superblock = region.superblock();
  for (std::uint64_t chunk = 1; chunk < superblock.chunk_count(); ++chunk) {
    const ChunkEntry entry = superblock.entry(chunk);
    if (entry.role == ChunkRole::paged) lists_of(entry.space).unadopted.push_back(chunk);
  }
}

SlabPool::PagedChunk* SlabPool::adopted(std::uint64_t chunk) const {
  PagedChunk* const state = pointer_in<PagedChunk>(chunk_index_, chunk).load(std::memory_order_acquire);
  return state != nullptr && state->is_adopted.load(std::memory_order_acquire) ? state : nullptr;
}

Slab* SlabPool::slab_at(std::uint64_t chunk, std::uint32_t first_page) const {
  PagedChunk* const state = adopted(chunk);
  return state == nullptr ? nullptr : &state->slabs[first_page % pages_per_chunk];
}

SlabPool::PagedChunk& SlabPool::state_for(std::uint64_t chunk) {
  std::atomic<PagedChunk*>& slot = pointer_in<PagedChunk>(chunk_index_, chunk);
  if (slot.load() == nullptr) slot.store(owned_chunks_.emplace_back(std::make_unique<PagedChunk>()).get());
  PagedChunk& state = *slot.load();
  state.index = chunk;
  state.space = region_.superblock().entry(chunk).space;
  return state;
}

Slab* SlabPool::acquire(ThreadState& thread, Space space, std::uint64_t block_size_bytes) {
  Slab* slab = take_listed_or_carve(thread, space, block_size_bytes);
  while (slab == nullptr && (adopt_one_at_hand(thread, space) || add_chunk(thread, space))) {
    slab = take_listed_or_carve(thread, space, block_size_bytes);
  }
  if (slab != nullptr) slab->state.store(Slab::State::cached);
  return slab;
}

Slab* SlabPool::take_listed_or_carve(ThreadState& thread, Space space, std::uint64_t block_size_bytes) {
  SpaceLists& lists = lists_of(space);
  if (block_size_bytes <= largest_class_bytes) {
    IntrusiveList<Slab>& listed = lists.slabs_with_room[class_of(block_size_bytes)];
    if (Slab* const slab = listed.front()) {
      listed.remove(*slab);
      return slab;
    }
  }
  const std::uint32_t page_count = slab_pages_for(block_size_bytes);
  for (std::uint32_t run = page_count; run < pages_per_chunk; ++run) {
    if (PagedChunk* const chunk = lists.chunks_by_longest_run[run].front()) {
      return &carve(thread, *chunk, page_count, block_size_bytes);
    }
  }
  return nullptr;
}

/// Adopts a chunk that has free pages or is in memory anyway. Loading the rest would cost more than growing.
bool SlabPool::adopt_one_at_hand(ThreadState& thread, Space space) {
  std::vector<std::uint64_t>& unadopted = lists_of(space).unadopted;
  for (std::size_t at = unadopted.size(); at-- > 0;) {
    const std::uint64_t chunk = unadopted[at];
    const ChunkEntry entry = region_.superblock().entry(chunk);
    if (entry.has_free_pages == 0 && !loader_.is_loaded(chunk)) continue;
    if (entry.role == ChunkRole::paged) adopt(thread, chunk);
    unadopted.erase(unadopted.begin() + static_cast<std::ptrdiff_t>(at));
    return true;
  }
  return false;
}

void SlabPool::adopt_all(ThreadState& thread) {
  for (SpaceLists& lists : spaces_) {
    for (; !lists.unadopted.empty(); lists.unadopted.pop_back()) {
      const std::uint64_t chunk = lists.unadopted.back();
      if (region_.superblock().entry(chunk).role == ChunkRole::paged) adopt(thread, chunk);
    }
  }
}

void SlabPool::adopt(ThreadState& thread, std::uint64_t chunk) {
  if (adopted(chunk) != nullptr) return;
  loader_.require(chunk * chunk_bytes);
  const ChunkHeader& header = chunk_header(region_.base(), chunk);
  if (const std::string fault = find_fault(header); !fault.empty()) {
    fail_damaged(heap_path_, format_text("in chunk {}, {}", chunk, fault));
  }
  PagedChunk& state = state_for(chunk);
  std::uint64_t free_pages = 0;
  for (std::uint32_t page = 1; page < pages_per_chunk; ++page) {
    if (header.pages[page].block_size_bytes == 0) free_pages |= page_mask(page, 1);
    if (header.pages[page].first_page == page)
      describe(state, header.pages[page]).state.store(Slab::State::full);
  }
  set_free_pages(thread, state, free_pages);
  state.is_adopted.store(true, std::memory_order_release);
  keep_or_discard_if_empty(thread, state);
  for (Slab& slab : state.slabs) settle(thread, slab);
}

bool SlabPool::add_chunk(ThreadState& thread, Space space) {
  const std::optional<std::uint64_t> chunk = table_.claim(thread, 1, {ChunkRole::paged, space});
  if (!chunk) return false;
  PagedChunk& state = state_for(*chunk);
  set_free_pages(thread, state, all_pages_free);
  state.is_adopted.store(true, std::memory_order_release);
  return true;
}

Slab& SlabPool::describe(PagedChunk& chunk, const PageEntry& entry) {
  Slab& slab = chunk.slabs[entry.first_page];
  slab.allocated = &chunk_header(region_.base(), chunk.index).allocated[entry.first_page];
  slab.offset = chunk.index * chunk_bytes + entry.first_page * slab_page_bytes;
  slab.block_size_bytes = entry.block_size_bytes;
  slab.capacity = entry.capacity();
  slab.search_start.store(0, std::memory_order_relaxed);
  for (std::uint32_t word = 0; word < slab.word_count(); ++word) {
    slab.taken[word].store((*slab.allocated)[word].load(std::memory_order_relaxed),
                           std::memory_order_relaxed);
  }
  return slab;
}

Slab& SlabPool::carve(ThreadState& thread, PagedChunk& chunk, std::uint32_t page_count,
                      std::uint64_t block_size_bytes) {
  if (PagedChunk*& spare = lists_of(chunk.space).spare; spare == &chunk) spare = nullptr;
  const std::uint32_t first = first_run(chunk.free_pages, page_count);
  const PageEntry entry{static_cast<std::uint32_t>(block_size_bytes), static_cast<std::uint16_t>(first),
                        static_cast<std::uint16_t>(page_count)};
  set_pages(thread, chunk, first, page_count, entry);
  set_free_pages(thread, chunk, chunk.free_pages & ~page_mask(first, page_count));
  return describe(chunk, entry);
}

void SlabPool::release(ThreadState& thread, Slab& slab) noexcept {
  // Say "full" and then look: a free that comes between either is seen here, or sees this and settles.
  slab.state.store(Slab::State::full);
  settle(thread, slab);
}

void SlabPool::settle(ThreadState& thread, Slab& slab) noexcept {
  const Slab::State state = slab.state.load();
  if (state != Slab::State::full && state != Slab::State::listed) return;
  PagedChunk& chunk = *adopted(chunk_of(slab.offset));
  if (slab.block_size_bytes > largest_class_bytes) {
    if (slab.is_empty()) dissolve(thread, chunk, slab);
    return;
  }
  IntrusiveList<Slab>& listed = lists_of(chunk.space).slabs_with_room[class_of(slab.block_size_bytes)];
  if (state == Slab::State::full) {
    if (!slab.has_room()) return;
    listed.push_front(slab);
    slab.state.store(Slab::State::listed);
  }
  if (!slab.is_empty()) return;
  listed.remove(slab);
  dissolve(thread, chunk, slab);
}

void SlabPool::dissolve(ThreadState& thread, PagedChunk& chunk, Slab& slab) noexcept {
  slab.state.store(Slab::State::unused);
  const PageEntry entry =
      chunk_header(region_.base(), chunk.index).pages[slab.offset % chunk_bytes / slab_page_bytes];
  set_pages(thread, chunk, entry.first_page, entry.page_count, {});
  set_free_pages(thread, chunk, chunk.free_pages | page_mask(entry.first_page, entry.page_count));
  keep_or_discard_if_empty(thread, chunk);
}

void SlabPool::set_pages(ThreadState& thread, PagedChunk& chunk, std::uint32_t first, std::uint32_t count,
                         PageEntry entry) {
  const auto pages = std::span(chunk_header(region_.base(), chunk.index).pages).subspan(first, count);
  table_.declare(thread, pages.data(), pages.size_bytes());
  std::ranges::fill(pages, entry);
}

void SlabPool::set_free_pages(ThreadState& thread, PagedChunk& chunk, std::uint64_t free_pages) noexcept {
  auto& by_longest_run = lists_of(chunk.space).chunks_by_longest_run;
  if (chunk.free_pages != 0) by_longest_run[longest_run(chunk.free_pages)].remove(chunk);
  chunk.free_pages = free_pages;
  if (free_pages != 0) by_longest_run[longest_run(free_pages)].push_front(chunk);

  ChunkEntry entry = region_.superblock().entry(chunk.index);
  if ((entry.has_free_pages != 0) == (free_pages != 0)) return;
  entry.has_free_pages = free_pages != 0 ? 1 : 0;
  table_.set(thread, chunk.index, 1, entry);
}

void SlabPool::keep_or_discard_if_empty(ThreadState& thread, PagedChunk& chunk) noexcept {
  if (chunk.free_pages != all_pages_free) return;
  PagedChunk*& spare = lists_of(chunk.space).spare;
  if (spare == nullptr) {
    spare = &chunk;
  } else {
    discard(thread, chunk);
  }
}

void SlabPool::discard(ThreadState& thread, PagedChunk& chunk) noexcept {
  set_free_pages(thread, chunk, 0);
  chunk.is_adopted.store(false, std::memory_order_release);
  table_.discard(thread, chunk.index, 1);
}

void SlabPool::discard_spares(ThreadState& thread) noexcept {
  for (SpaceLists& lists : spaces_) {
    if (lists.spare != nullptr) discard(thread, *std::exchange(lists.spare, nullptr));
  }
}

void SlabPool::zero_free_pages(ThreadState& thread) {
  for (const auto& chunk : owned_chunks_) {
    for (std::uint64_t pages = chunk->free_pages; pages != 0; pages &= pages - 1) {
      const Offset page = chunk->index * chunk_bytes + std::countr_zero(pages) * slab_page_bytes;
      const MutableBytes memory(region_.base() + page, slab_page_bytes);
      if (is_all_zero(memory)) continue;
      thread.declare_new(page, slab_page_bytes);
      std::ranges::fill(memory, std::byte{0});
    }
  }
}

Slab* SlabPool::find_cached_with_room(Space space, std::uint64_t block_size_bytes) const {
  for (const auto& chunk : owned_chunks_) {
    if (chunk->space != space) continue;
    for (Slab& slab : chunk->slabs) {
      if (slab.state.load() == Slab::State::cached && slab.block_size_bytes == block_size_bytes &&
          slab.has_room()) {
        return &slab;
      }
    }
  }
  return nullptr;
}

}  // namespace perdure::detail
