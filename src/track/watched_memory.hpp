#pragma once

#include <perdure/detail/function_ref.hpp>

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "base/mapping.hpp"
#include "track/extent.hpp"
#include "track/page_tracker.hpp"

namespace perdure::track {

/// Finds changes that nobody declares, by comparing the pages that a tracker reports with a shadow copy.
///
/// The memory starts at `base` and is watched in zones of a fixed size, named by their index. One thread
/// at a time calls it. Others may write the memory meanwhile: `compare` may then copy a torn value, and
/// the next round corrects it.
class WatchedMemory {
 public:
  /// Changes are rounded out to `unit_bytes`: 1, 8 or 64.
  WatchedMemory(const std::byte* base, std::uint64_t zone_bytes, std::uint64_t unit_bytes,
                std::unique_ptr<PageTracker> tracker);

  [[nodiscard]] Options::Tracker tracker_kind() const { return tracker_->kind(); }
  [[nodiscard]] bool is_watched(std::uint64_t zone) const { return zones_.contains(zone); }

  /// Tells it how much memory is mapped. Must come before a zone in that memory is watched.
  void cover(std::uint64_t mapped_bytes);

  /// Watches a zone as if it had been all zeros, so that what it holds now counts as changed.
  void watch(std::uint64_t zone);
  void unwatch(std::uint64_t zone);

  /// Makes the shadow equal the memory, which nobody is writing, and reports nothing.
  void take_as_unchanged();

  /// Notes which pages to compare, and returns their size.
  std::uint64_t collect();

  /// Adds a range to compare, whatever the tracker says. It sees no write through a pinned page.
  void suspect(Extent extent);

  /// Copies what differs on those pages to the shadow, and appends it to `changes`.
  void compare(Extents& changes);
  /// Also tells `on_old` what the shadow held there.
  using OnOld = detail::FunctionRef<void(std::uint64_t offset, Bytes old)>;
  void compare(Extents& changes, OnOld on_old);

  /// The shadow's copy of a change.
  [[nodiscard]] const std::byte* shadow_of(std::uint64_t offset) const;

 private:
  template <class Visit>
  void for_each_collected_block(Visit visit);
  template <class Tell>
  void compare_block(const std::byte* live, std::byte* copy, Extents& changes, Tell tell_old) const;

  const std::byte* base_;
  std::uint64_t zone_bytes_;
  std::uint64_t unit_bytes_;
  std::unique_ptr<PageTracker> tracker_;
  std::uint64_t covered_bytes_ = 0;
  /// Each watched zone and its shadow, which is empty for as long as it would be all zeros.
  std::map<std::uint64_t, Mapping> zones_;
  std::vector<Bytes> pages_;
};

}  // namespace perdure::track
