#pragma once

#include "heap/verify.hpp"

namespace perdure::array {

/// The `ContainerHooks::verify` of vectors, strings and queues.
void verify(detail::BlockCensus& census, detail::Offset header, std::uint64_t room_bytes);

}  // namespace perdure::array
