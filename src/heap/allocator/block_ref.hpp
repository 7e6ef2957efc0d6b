#pragma once

#include <cstdint>

#include "heap/allocator/slab.hpp"

namespace perdure::detail {

/// A block as the allocator has found it, so that changing its state later cannot fail.
struct BlockRef {
  Offset offset = 0;
  std::uint64_t size_bytes = 0;
  Slab* slab = nullptr;  ///< Null for a huge block.
  std::uint32_t index = 0;
  Space space = Space::container;
  /// When it is freed, readers that take no lock may still be in it.
  bool may_have_readers = false;
};

}  // namespace perdure::detail
