#include "containers/hash_map/resize.hpp"

#include <cstring>
#include <mutex>
#include <new>

#include "heap/new_block.hpp"

namespace perdure::hash_map {
namespace {

using detail::NewBlock;

/// Only keys that were made to collide need a sparser directory. They get no more memory than this.
constexpr std::uint64_t max_entries_per_segment = 256;

NewBlock new_block(const Table& table, std::uint64_t size_bytes) {
  return {table.core(), table.thread(), detail::Space::container, size_bytes, line_bytes};
}

NewBlock new_segment(const Table& table, HashRange range) {
  NewBlock block = new_block(table, sizeof(Segment));
  std::memset(block.data(), 0, sizeof(Segment));
  (new (block.data()) Segment{})->range = range;
  return block;
}

std::uint64_t directory_block_bytes(std::uint64_t depth) {
  return detail::block_bytes_for(Directory::stored_bytes(depth));
}

// From here on, the directory's lock is held.

void load_entries(const Table& table) {
  const Directory directory = table.directory();
  table.core().loader().require(directory.block(), Directory::stored_bytes(directory.depth()));
}

void set_counts(const Table& table, std::uint64_t segment_count, std::uint64_t deepest_count) {
  Header& header = table.header();
  table.declare(header.segment_count);
  table.declare(header.deepest_count);
  header.segment_count = segment_count;
  header.deepest_count = deepest_count;
}

void direct_range_to(const Table& table, const Segment& segment) {
  const Directory directory = table.directory();
  const Offset offset = table.core().region().offset_of(&segment);
  const std::uint64_t last = directory.index_of(segment.range.last());
  for (std::uint64_t index = directory.index_of(segment.range.first); index <= last; ++index) {
    Directory::Entry& entry = table.entry(directory, index);
    table.declare(entry);
    entry.store(offset, std::memory_order_release);
  }
}

/// Doubles or halves the directory. It copies one word for every few hundred keys, and no key.
void replace_directory(const Table& table, std::uint64_t depth) {
  Header& header = table.header();
  const Directory old = table.directory();
  NewBlock block = new_block(table, Directory::stored_bytes(depth));
  const Directory fresh(block.offset(), depth);
  std::uint64_t deepest_count = depth == 0 ? 1 : 0;
  Offset previous = 0;
  for (std::uint64_t index = 0; index < fresh.entry_count(); ++index) {
    const std::uint64_t source = depth > old.depth() ? index / 2 : index * 2;
    const Offset segment = table.entry(old, source).load(std::memory_order_relaxed);
    table.entry(fresh, index).store(segment, std::memory_order_relaxed);
    if (index % 2 == 1 && segment != previous) deepest_count += 2;
    previous = segment;
  }
  block.keep();
  set_counts(table, header.segment_count, deepest_count);
  table.declare(header.directory);
  header.directory.store(fresh);
  table.add_to(header.memory_bytes, directory_block_bytes(depth) - directory_block_bytes(old.depth()));
  table.core().reclaimer().retire(table.thread(), old.block());
}

bool split(const Table& table, Segment& lower) {
  Header& header = table.header();
  NewBlock block = new_segment(table, lower.range.upper_half());
  auto& upper = table.core().at<Segment>(block.offset());
  Segment kept;
  table.prefetch_records(lower);
  for (const Slot slot : lower.slots) {
    if (slot) (upper.range.contains(hash_of(header, table.record(slot).key())) ? upper : kept).add(slot);
  }

  const std::lock_guard lock(header.directory_lock);
  load_entries(table);
  if (const Directory directory = table.directory(); upper.range.depth > directory.depth()) {
    if (directory.depth() == Directory::max_depth ||
        directory.entry_count() > header.segment_count * max_entries_per_segment) {
      return false;
    }
    replace_directory(table, upper.range.depth);
  }

  // Nothing below throws.
  block.keep();
  table.guard_rollback_of_new(upper);
  table.declare(lower);
  lower.range = lower.range.lower_half();
  lower.key_count = kept.key_count;
  lower.slots = kept.slots;
  const bool is_deepest = lower.range.depth == table.directory().depth();
  set_counts(table, header.segment_count + 1, header.deepest_count + (is_deepest ? 2 : 0));
  table.add_to(header.memory_bytes, sizeof(Segment));
  direct_range_to(table, upper);
  return true;
}

bool merge(const Table& table, Segment& segment) {
  Header& header = table.header();
  const detail::Reclaimer::Pin pin(table.core().reclaimer(), table.thread());
  Segment& buddy = table.segment_for(segment.range.buddy().first);
  if (&buddy == &segment) return false;
  const std::unique_lock buddy_lock(buddy.lock, std::try_to_lock);
  if (!buddy_lock || buddy.is_merged != 0 || buddy.range != segment.range.buddy() ||
      segment.key_count + buddy.key_count > split_at_keys / 2) {
    return false;
  }
  const std::lock_guard lock(header.directory_lock);
  load_entries(table);

  const bool was_deepest = segment.range.depth == table.directory().depth();
  table.guard_rollback(buddy);
  table.declare(segment);
  segment.range = segment.range.parent();
  for (const Slot slot : buddy.slots) {
    if (slot) segment.add(slot);
  }
  table.declare(buddy.is_merged);
  buddy.is_merged = 1;
  direct_range_to(table, segment);
  set_counts(table, header.segment_count - 1, header.deepest_count - (was_deepest ? 2 : 0));
  table.add_to(header.memory_bytes, -sizeof(Segment));
  table.core().reclaimer().retire(table.thread(), table.core().region().offset_of(&buddy));

  while (header.deepest_count == 0) replace_directory(table, table.directory().depth() - 1);
  return true;
}

}  // namespace

void initialise(const Table& table) {
  Header& header = table.header();
  NewBlock segment = new_segment(table, {});
  NewBlock entries = new_block(table, Directory::stored_bytes(0));
  const Directory directory(entries.keep(), 0);
  table.entry(directory, 0).store(segment.keep());
  header.directory.store(directory);
  set_counts(table, 1, 1);
  table.add_to(header.memory_bytes, sizeof(Segment) + directory_block_bytes(0));
}

bool try_split(const Table& table, Segment& segment) {
  try {
    return split(table, segment);
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void merge_while_sparse(const Table& table, Segment& segment) noexcept {
  try {
    while (segment.range.depth > 0 && segment.key_count <= merge_at_keys && merge(table, segment)) continue;
  } catch (const std::exception&) {
    return;  // The map is whole, only larger than it need be. Damage is told to whoever needs that part.
  }
}

}  // namespace perdure::hash_map
