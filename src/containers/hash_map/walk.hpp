#pragma once

// Passes over a whole map that no other thread is using.

#include <vector>

#include "containers/hash_map/table.hpp"
#include "heap/verify.hpp"

namespace perdure::hash_map {

/// Every block but the header, each in a chunk that is loaded.
std::vector<Offset> list_blocks(const Table& table);

/// The hook for `Heap::verify`.
void verify(detail::BlockCensus& census, Offset header, std::uint64_t header_bytes);

}  // namespace perdure::hash_map
