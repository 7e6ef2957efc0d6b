#pragma once

#include <cstdint>

#include "base/bytes.hpp"

namespace perdure {

/// 64-bit XXH3. The seed ties bytes to their owner and place, so that a misplaced copy does not pass.
std::uint64_t checksum(Bytes bytes, std::uint64_t seed = 0);

/// For a stored struct whose last field is the checksum of all before it.
template <class T>
std::uint64_t checksum_of_fields(const T& stored, std::uint64_t seed = 0) {
  static_assert(offsetof(T, checksum) + sizeof(std::uint64_t) == sizeof(T));
  return checksum(bytes_of(stored).first(offsetof(T, checksum)), seed);
}

}  // namespace perdure
