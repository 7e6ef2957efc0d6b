#include "heap/engines/checkpoint/copy_arena.hpp"

#include <algorithm>
#include <utility>

namespace perdure::detail::checkpoint {

MutableBytes CopyArena::allocate(std::uint64_t size_bytes) {
  if (size_bytes > rest_.size()) {
    if (used_slabs_ == slabs_.size()) {
      prefer_huge_pages(slabs_.emplace_back(std::clamp(used_bytes_, 256 * kib, 16 * mib)).bytes());
    }
    rest_ = slabs_[used_slabs_++].bytes();
    used_bytes_ += rest_.size();
  }
  return std::exchange(rest_, rest_.subspan(size_bytes)).first(size_bytes);
}

void CopyArena::prefault(std::uint64_t size_bytes) {
  while (used_bytes_ < size_bytes && !is_full()) allocate(largest_piece_bytes);
  for (const Mapping& slab : slabs_) populate_pages(slab.bytes());
  rewind();
}

void CopyArena::rewind() {
  used_slabs_ = 0;
  used_bytes_ = 0;
  rest_ = {};
}

}  // namespace perdure::detail::checkpoint
