#pragma once

// Walks over a whole map that nobody else is using. Neither recurses: a map can have 8,192 layers.

#include "containers/masstree/tree.hpp"
#include "heap/verify.hpp"

namespace perdure::masstree {

/// Every block of the map but its header. Throws, having changed nothing, if one cannot be loaded.
std::vector<Offset> list_blocks(const Tree& tree);

/// The map's hook for `Heap::verify`. It trusts nothing that it reads.
void verify(detail::BlockCensus& census, Offset header, std::uint64_t header_bytes);

}  // namespace perdure::masstree
