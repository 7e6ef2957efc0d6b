#pragma once

#include "heap/verify.hpp"

namespace perdure::graph {

/// The `ContainerHooks::verify` of graphs.
void verify(detail::BlockCensus& census, detail::Offset header, std::uint64_t room_bytes);

}  // namespace perdure::graph
