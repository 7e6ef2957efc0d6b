#pragma once

#include <algorithm>
#include <span>
#include <unordered_set>

#include "heap/allocator/block_ref.hpp"

namespace perdure::detail {

/// Searches a list of blocks that grows at its end. It builds a table only once the list is long.
class BlockIndex {
 public:
  bool contains(std::span<const BlockRef> list, Offset block) {
    constexpr std::size_t max_unindexed = 32;
    if (list.size() - indexed_count_ > max_unindexed) {
      for (; indexed_count_ < list.size(); ++indexed_count_) table_.insert(list[indexed_count_].offset);
    }
    const std::span<const BlockRef> rest = list.subspan(indexed_count_);
    return std::ranges::find(rest, block, &BlockRef::offset) != rest.end() ||
           (indexed_count_ != 0 && table_.contains(block));
  }

  /// Before the list is cut to `count`.
  void keep_first(std::span<const BlockRef> list, std::size_t count) noexcept {
    if (indexed_count_ <= count) return;
    while (count != 0 && indexed_count_ > count) table_.erase(list[--indexed_count_].offset);
    if (count == 0) *this = {};
  }

 private:
  std::unordered_set<Offset> table_;
  std::size_t indexed_count_ = 0;
};

}  // namespace perdure::detail
