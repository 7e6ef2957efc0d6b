#include "heap/engines/incll/free_lists.hpp"

#include <utility>

#include "base/prefetch.hpp"
#include "heap/core.hpp"

namespace perdure::detail::incll {
namespace {

enum ListField : std::size_t { first_block, last_block, block_count };

std::uint64_t field_of(const Word* ends, ListField field) {
  return ends[field].load(std::memory_order_relaxed);
}

}  // namespace

FreeLists::FreeLists(const Region& region, InLineLogs& logs, Reclaimer& reclaimer)
    : base_(region.base()),
      stored_(stored_state_at(base_)),
      logs_(logs),
      reclaimer_(reclaimer),
      // Enough for several epochs of updates at full speed. What a list holds is of no use to other sizes.
      max_list_bytes_(std::min(32 * mib, region.max_size_bytes() / 64)) {
  for (std::uint32_t owner = 0; owner < listing_thread_count; ++owner) {
    for (std::uint32_t size_class = 0; size_class < listed_class_count; ++size_class) {
      const Word* const ends =
          logs.value_of(stored_.lists[owner][size_class].cell.data(), ListEnds::value_count);
      Progress& list = threads_[owner].lists[size_class];
      list.ready = list.count = field_of(ends, block_count);
      threads_[owner].add_bytes(list.count * class_bytes(size_class));
    }
  }
}

Offset FreeLists::take(ThreadState& thread, std::uint64_t size_bytes) noexcept {
  if (size_bytes > largest_listed_bytes || !has_lists(thread)) return 0;
  const std::uint32_t size_class = class_of(size_bytes);
  Progress& list = threads_[thread.index].lists[size_class];
  if (list.ready == 0 && !ripen(thread, list)) return 0;
  --list.ready;
  const Offset block = pop(thread, thread.index, size_class);
  thread.dirty.add(block + header_bytes, size_bytes - header_bytes);
  return block;
}

bool FreeLists::ripen(const ThreadState& thread, Progress& list) noexcept {
  // Starting a batch disturbs every reader, so it takes some blocks to be worth it.
  constexpr std::uint64_t least_batch = 32;
  if (list.waiting != 0) {
    if (thread.external_log != nullptr && list.waiting_epoch == logs_.epochs().epoch()) return false;
    if (!reclaimer_.have_readers_left(list.waiting_era)) return false;
    list.ready = std::exchange(list.waiting, 0);
  }
  if (list.count - list.ready >= least_batch) {
    list.waiting = list.count - list.ready;
    list.waiting_epoch = list.last_given_epoch;
    list.waiting_era = reclaimer_.end_era();
  }
  return list.ready != 0;
}

Offset FreeLists::pop(ThreadState& thread, std::uint32_t owner, std::uint32_t size_class) noexcept {
  Word* const ends = stored_.lists[owner][size_class].cell.data();
  logs_.will_change(thread, ends, ListEnds::value_count);
  const std::uint64_t count = --threads_[owner].lists[size_class].count;
  const Offset block = field_of(ends, first_block);
  const Offset next = count == 0 ? 0 : link_of(block).next(logs_.epochs());
  prefetch_line<Prefetch::to_write>(base_ + next);
  logs_.store(ends[first_block], next);
  logs_.store(ends[block_count], count);
  threads_[owner].add_bytes(-std::uint64_t{class_bytes(size_class)});
  return block;
}

void FreeLists::give(ThreadState& thread, Offset block) noexcept {
  const std::uint64_t chunk = chunk_of(block);
  if (!has_lists(thread) || superblock_at(base_).entry(chunk).role != ChunkRole::paged)
    return reclaimer_.retire(thread, block);
  const std::uint64_t size_bytes =
      chunk_header(base_, chunk).pages[block % chunk_bytes / slab_page_bytes].block_size_bytes;
  if (size_bytes == 0 || size_bytes > largest_listed_bytes) return reclaimer_.retire(thread, block);
  const std::uint32_t size_class = class_of(size_bytes);
  Progress& list = threads_[thread.index].lists[size_class];
  if (list.count * size_bytes >= max_list_bytes_) return reclaimer_.retire(thread, block);

  // Its link is written by the next call.
  prefetch_line<Prefetch::to_write>(base_ + block);
  Word* const ends = stored_.lists[thread.index][size_class].cell.data();
  logs_.will_change(thread, ends, ListEnds::value_count);
  if (list.count == 0) {
    logs_.store(ends[first_block], block);
  } else {
    const Offset last = field_of(ends, last_block);
    thread.dirty.add(last, header_bytes);
    link_of(last).set_next(logs_, block);
  }
  logs_.store(ends[last_block], block);
  logs_.store(ends[block_count], ++list.count);
  list.last_given_epoch = logs_.epochs().epoch();
  threads_[thread.index].add_bytes(size_bytes);
  note_freed(thread, size_bytes);
}

void FreeLists::drain(ThreadState& thread, std::uint32_t owner) noexcept {
  if (threads_[owner].listed_bytes.load(std::memory_order_relaxed) == 0) return;
  for (std::uint32_t size_class = 0; size_class < listed_class_count; ++size_class) {
    Progress& list = threads_[owner].lists[size_class];
    while (list.count != 0) reclaimer_.retire(thread, pop(thread, owner, size_class));
    list = {};
  }
}

void FreeLists::drain_own(ThreadState& thread) noexcept {
  if (has_lists(thread)) drain(thread, thread.index);
}

void FreeLists::drain_all(ThreadState& thread) noexcept {
  for (std::uint32_t owner = 0; owner < listing_thread_count; ++owner) drain(thread, owner);
  if (!is_drain_due()) return;
  thread.declare(logs_.offset_of(&stored_.drained_at), word_bytes);
  stored_.drained_at = logs_.epochs().epoch();
}

bool FreeLists::is_drain_due() const {
  return logs_.epochs().epoch() - stored_.drained_at >= epochs_between_drains;
}

std::uint64_t FreeLists::listed_bytes() const {
  std::uint64_t total = 0;
  for (const ThreadLists& owner : threads_) total += owner.listed_bytes.load(std::memory_order_relaxed);
  return total;
}

void FreeLists::for_each_block(FunctionRef<void(Offset, std::uint64_t)> check) const {
  for (const auto& lists : stored_.lists) {
    for (std::uint32_t size_class = 0; size_class < listed_class_count; ++size_class) {
      const Word* const ends = logs_.value_of(lists[size_class].cell.data(), ListEnds::value_count);
      Offset block = field_of(ends, first_block);
      for (std::uint64_t left = field_of(ends, block_count); left != 0; --left) {
        // A list that does not end where it says has a null block.
        check(left == 1 && block != field_of(ends, last_block) ? 0 : block, class_bytes(size_class));
        block = link_of(block).next(logs_.epochs());
      }
    }
  }
}

}  // namespace perdure::detail::incll
