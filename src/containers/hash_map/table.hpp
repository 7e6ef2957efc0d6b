#pragma once

// Finding and locking a key's segment.
//
// Threads:
//  1. A segment's lock guards its slots and their records, for readers too. So a record is changed in place
//     and freed at once.
//  2. The directory is read with no lock, under a pin, and may be out of date. A thread checks, once it has
//     a segment's lock, that the segment owns its hash. Splits and merges mend the directory before they
//     unlock, so the next try is right.
//  3. A locked segment cannot be merged away, so the pin ends there. Were it kept, a change that finds the
//     heap full could not reuse retired blocks.
//  4. Locks are taken in this order: a segment, its buddy (only tried), the directory.
//
// Crashes: every change lies within one section, and is whole when it unlocks. Stored locks are void after
// a restart, so there is nothing to repair.

#include <cstdint>
#include <string_view>

#include "base/checksum.hpp"
#include "base/prefetch.hpp"
#include "containers/hash_map/layout.hpp"
#include "heap/core.hpp"

namespace perdure::hash_map {

inline Hash hash_of(const Header& header, std::string_view key) {
  return checksum(std::as_bytes(std::span(key)), header.seed);
}

/// A map, and the thread that uses it.
class Table {
 public:
  Table(detail::HeapCore& core, Header& header, detail::ThreadState& thread)
      : core_(core), header_(header), thread_(thread) {}

  [[nodiscard]] detail::HeapCore& core() const { return core_; }
  [[nodiscard]] Header& header() const { return header_; }
  [[nodiscard]] detail::ThreadState& thread() const { return thread_; }

  [[nodiscard]] Directory directory() const { return header_.directory.load(std::memory_order_acquire); }

  [[nodiscard]] Directory::Entry& entry(Directory directory, std::uint64_t index) const {
    return core_.at<Directory::Entry>(directory.block() + index * sizeof(Directory::Entry));
  }

  [[nodiscard]] Segment& segment_for(Hash hash) const {
    const Directory current = directory();
    return core_.at<Segment>(entry(current, current.index_of(hash)).load(std::memory_order_acquire));
  }

  [[nodiscard]] Record& record(Slot slot) const {
    auto& found = core_.at<Record>(slot.record());
    core_.loader().require(slot.record(), found.stored_bytes());
    return found;
  }

  /// The slot of `key` in a locked segment, or an empty one.
  [[nodiscard]] Slot find(const Segment& segment, Hash hash, std::string_view key) const {
    const std::uint32_t tag = Slot::tag_of(hash);
    for (std::uint32_t index = Segment::home_of(tag);; index = Segment::after(index)) {
      const Slot slot = segment.slots[index];
      if (!slot) return slot;
      if (slot.tag() != tag) continue;
      prefetch_line(core_.base() + slot.record() + line_bytes);
      if (record(slot).key() == key) return slot;
    }
  }

  /// The first lines of the record that `find` will look at first.
  void prefetch_record(const Segment& segment, Hash hash) const {
    const std::uint32_t tag = Slot::tag_of(hash);
    std::uint32_t index = Segment::home_of(tag);
    while (segment.slots[index] && segment.slots[index].tag() != tag) index = Segment::after(index);
    for (std::size_t line = 0; line < 3; ++line) {
      prefetch_line(core_.base() + segment.slots[index].record() + line * line_bytes);
    }
  }

  /// Before a pass over all of a segment's records, so that their cache misses overlap.
  void prefetch_records(const Segment& segment) const {
    for (const Slot slot : segment.slots)
      prefetch_line<Prefetch::to_outer_cache>(core_.base() + slot.record());
  }

  // These need a section.

  template <class T>
  void declare(const T& object) const {
    core_.declare(thread_, object);
  }

  /// Before a segment's first change: a rollback takes its lock.
  void guard_rollback(Segment& segment) const {
    if (!thread_.can_abort) return;
    thread_.guard_rollback({&segment, lock_segment,
                            [](void* object) noexcept { static_cast<Segment*>(object)->lock.unlock(); }});
  }

  /// For a new segment: after a rollback it owns no key, so that readers who waited for it start again.
  void guard_rollback_of_new(Segment& segment) const {
    if (!thread_.can_abort) return;
    thread_.guard_rollback({&segment, lock_segment, [](void* object) noexcept {
                              static_cast<Segment*>(object)->is_merged = 1;
                              static_cast<Segment*>(object)->lock.unlock();
                            }});
  }

  /// `amount` may be a negated number.
  void add_to(detail::ShardedCounter<8>& counter, std::uint64_t amount) const {
    std::atomic<std::uint64_t>& shard = counter.shard_for(thread_.index);
    declare(shard);
    shard.fetch_add(amount, std::memory_order_relaxed);
  }

 private:
  static void lock_segment(void* segment) noexcept { static_cast<Segment*>(segment)->lock.lock(); }

  detail::HeapCore& core_;
  Header& header_;
  detail::ThreadState& thread_;
};

[[noreturn]] void refuse_reentry(const Table& table);
/// For a locked segment that does not own `hash`. Unlocks it, and throws if trying again would not help.
void leave_wrong_segment(const Table& table, Segment& segment, Hash hash);

/// Holds the lock of the segment that owns a hash.
class LockedSegment {
 public:
  LockedSegment(const Table& table, Hash hash) : thread_(table.thread()) {
    if (thread_.holds_hash_segment) refuse_reentry(table);
    const detail::Reclaimer::Pin pin(table.core().reclaimer(), thread_);
    while (true) {
      segment_ = &table.segment_for(hash);
      segment_->prefetch(hash);
      segment_->lock.lock();
      if (segment_->owns(hash)) break;
      leave_wrong_segment(table, *segment_, hash);
    }
    thread_.holds_hash_segment = true;
  }
  LockedSegment(const LockedSegment&) = delete;
  LockedSegment& operator=(const LockedSegment&) = delete;
  ~LockedSegment() {
    thread_.holds_hash_segment = false;
    segment_->lock.unlock();
  }

  Segment& operator*() const { return *segment_; }
  Segment* operator->() const { return segment_; }

 private:
  detail::ThreadState& thread_;
  Segment* segment_ = nullptr;
};

}  // namespace perdure::hash_map
