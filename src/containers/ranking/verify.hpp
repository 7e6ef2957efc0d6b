#pragma once

#include "heap/verify.hpp"

namespace perdure::ranking {

/// The `ContainerHooks::verify` of priority queues. It cannot check the order, which only the program knows.
void verify(detail::BlockCensus& census, detail::Offset header, std::uint64_t room_bytes);

}  // namespace perdure::ranking
