#include "track/dirty_list.hpp"

#include <new>

namespace perdure::track {
namespace {

constexpr std::size_t large_list_extents = std::size_t{1} << 19;

}  // namespace

void DirtyList::add_slowly(std::uint64_t start, std::uint64_t end) noexcept {
  try {
    // Without this, a long epoch's list would grow with the writes and not with the memory written.
    if (extents_.size() == extents_.capacity() && extents_.size() >= large_list_extents) {
      Extents scratch;
      sort_and_merge(extents_, scratch);
      extents_.reserve(2 * extents_.size());
    }
    if (extents_.size() == extents_.capacity()) extents_.reserve(2 * extents_.size() + 64);
    append_range(extents_, start, end);
  } catch (const std::bad_alloc&) {
    has_dropped_ = true;
  }
}

void DirtyList::take() {
  if (has_dropped_) throw std::bad_alloc();
  if (extents_.empty()) return;
  extents_.swap(taken_);
  recent_.fill(Extent(0, 0));
}

void recycle(Extents& extents) {
  if (extents.capacity() > 2 * large_list_extents) extents = Extents();
  extents.clear();
}

}  // namespace perdure::track
