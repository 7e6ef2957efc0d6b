#pragma once

#include <array>
#include <cstdint>

#include "track/extent.hpp"

namespace perdure::track {

/// The ranges that one thread has declared since the last checkpoint.
///
/// A list, and not a bitmap of the heap: appending stays in the first-level cache, where setting a bit
/// would miss it. Repeats are removed later, off the writer's path.
class DirtyList {
 public:
  /// Rounds ranges out to multiples of `unit_bytes`, a power of two. With 0 it records nothing.
  explicit DirtyList(std::uint64_t unit_bytes) : unit_bytes_(unit_bytes) {}

  /// About fifteen instructions, with no lock or atomic operation. `size_bytes` is not 0.
  void add(std::uint64_t offset, std::uint64_t size_bytes) noexcept {
    if (unit_bytes_ == 0) return;
    const std::uint64_t start = align_down(offset, unit_bytes_);
    const std::uint64_t end = align_up(offset + size_bytes, unit_bytes_);
    if ((start ^ (end - 1)) >= Extent::window_bytes || extents_.size() == extents_.capacity()) [[unlikely]] {
      return add_slowly(start, end);
    }
    const Extent extent(start, end - start);
    Extent& recent = recent_[(start / line_bytes) % recent_.size()];
    if (recent == extent) return;
    recent = extent;
    extents_.push_back(extent);
  }

  /// Sets the list aside for `taken`, and starts an empty one. Only while the thread is in no section.
  /// Throws `std::bad_alloc` if a range was ever dropped for lack of memory.
  void take();

  /// What `take` set aside. The caller empties it.
  Extents& taken() { return taken_; }

 private:
  void add_slowly(std::uint64_t start, std::uint64_t end) noexcept;

  std::uint64_t unit_bytes_;
  Extents extents_;
  std::array<Extent, 64> recent_{};
  Extents taken_;
  bool has_dropped_ = false;
};

/// Empties a list that is used again each epoch, keeping its memory unless that is unusually large.
void recycle(Extents& extents);

}  // namespace perdure::track
