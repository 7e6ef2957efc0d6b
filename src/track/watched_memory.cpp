#include "track/watched_memory.hpp"

#include <utility>

#include "base/threads.hpp"

namespace perdure::track {
namespace {

/// Without a branch inside, so that the compiler vectorises it.
bool lines_differ(const std::byte* left, const std::byte* right) {
  std::uint64_t difference = 0;
  for (std::size_t at = 0; at < line_bytes; at += word_bytes) {
    difference |= load_unaligned<std::uint64_t>(left + at) ^ load_unaligned<std::uint64_t>(right + at);
  }
  return difference != 0;
}

}  // namespace

WatchedMemory::WatchedMemory(const std::byte* base, std::uint64_t zone_bytes, std::uint64_t unit_bytes,
                             std::unique_ptr<PageTracker> tracker)
    : base_(base), zone_bytes_(zone_bytes), unit_bytes_(unit_bytes), tracker_(std::move(tracker)) {}

void WatchedMemory::cover(std::uint64_t mapped_bytes) {
  if (mapped_bytes <= covered_bytes_) return;
  tracker_->cover({base_ + covered_bytes_, mapped_bytes - covered_bytes_});
  covered_bytes_ = mapped_bytes;
}

void WatchedMemory::watch(std::uint64_t zone) {
  unwatch(zone);
  zones_.try_emplace(zone);
}

void WatchedMemory::unwatch(std::uint64_t zone) {
  if (zones_.erase(zone) != 0) tracker_->forget({base_ + zone * zone_bytes_, zone_bytes_});
}

std::uint64_t WatchedMemory::collect() {
  for (auto first = zones_.begin(); first != zones_.end();) {
    const bool is_sparse = !first->second;
    std::uint64_t end_zone = first->first;
    auto next = first;
    for (; next != zones_.end() && next->first == end_zone && !next->second == is_sparse; ++next) ++end_zone;
    const Bytes run(base_ + first->first * zone_bytes_, (end_zone - first->first) * zone_bytes_);
    if (is_sparse) {
      tracker_->collect_sparse(run, pages_);
    } else {
      tracker_->collect(run, pages_);
    }
    first = next;
  }
  std::uint64_t total_bytes = 0;
  for (const Bytes pages : pages_) total_bytes += pages.size();
  return total_bytes;
}

void WatchedMemory::suspect(Extent extent) {
  const Bytes blocks(base_ + align_down(extent.offset(), block_bytes),
                     base_ + align_up(extent.end(), block_bytes));
  const bool is_repeat =
      !pages_.empty() && pages_.back().data() == blocks.data() && pages_.back().size() >= blocks.size();
  if (!is_repeat) pages_.push_back(blocks);
}

/// Visits each collected 4 KiB block with its shadow, unless both are still all zeros.
template <class Visit>
void WatchedMemory::for_each_collected_block(Visit visit) {
  constexpr std::size_t zones_before_huge_pages = 8;
  auto zone = zones_.end();
  for (const Bytes pages : pages_) {
    for (const std::byte* live = pages.data(); live < pages.data() + pages.size(); live += block_bytes) {
      const auto offset = static_cast<std::uint64_t>(live - base_);
      if (zone == zones_.end() || offset - zone->first * zone_bytes_ >= zone_bytes_) {
        zone = zones_.find(offset / zone_bytes_);
      }
      Mapping& shadow = zone->second;
      if (!shadow) {
        if (is_all_zero({live, block_bytes})) continue;
        shadow = Mapping(zone_bytes_);
        if (zones_.size() > zones_before_huge_pages) prefer_huge_pages(shadow.bytes());
      }
      visit(live, shadow.data() + (offset & (zone_bytes_ - 1)));
    }
  }
  pages_.clear();
}

void WatchedMemory::take_as_unchanged() {
  collect();
  for_each_collected_block(
      [](const std::byte* live, std::byte* copy) { std::memcpy(copy, live, block_bytes); });
}

void WatchedMemory::compare(Extents& changes) {
  const RacyReads racy_reads;
  for_each_collected_block([&](const std::byte* live, std::byte* copy) {
    compare_block(live, copy, changes, [](std::uint64_t /*offset*/, Bytes /*old*/) {});
  });
}

void WatchedMemory::compare(Extents& changes, OnOld on_old) {
  const RacyReads racy_reads;
  for_each_collected_block(
      [&](const std::byte* live, std::byte* copy) { compare_block(live, copy, changes, on_old); });
}

template <class Tell>
void WatchedMemory::compare_block(const std::byte* live, std::byte* copy, Extents& changes,
                                  Tell tell_old) const {
  const auto offset = static_cast<std::uint64_t>(live - base_);
  // The C library's comparison uses the widest vectors that the processor has.
  if (std::memcmp(live, copy, block_bytes) == 0) return;
  for (std::size_t line = 0; line < block_bytes; line += line_bytes) {
    if (!lines_differ(live + line, copy + line)) continue;
    if (unit_bytes_ == line_bytes) {
      tell_old(offset + line, Bytes(copy + line, line_bytes));
      std::memcpy(copy + line, live + line, line_bytes);
      append_range(changes, offset + line, offset + line + line_bytes);
      continue;
    }
    for (std::size_t at = line; at < line + line_bytes; at += unit_bytes_) {
      if (std::memcmp(live + at, copy + at, unit_bytes_) == 0) continue;
      tell_old(offset + at, Bytes(copy + at, unit_bytes_));
      std::memcpy(copy + at, live + at, unit_bytes_);
      append_range(changes, offset + at, offset + at + unit_bytes_);
    }
  }
}

const std::byte* WatchedMemory::shadow_of(std::uint64_t offset) const {
  return zones_.at(offset / zone_bytes_).data() + (offset & (zone_bytes_ - 1));
}

}  // namespace perdure::track
