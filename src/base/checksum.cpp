#include "base/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/checksum_avx2.hpp"

namespace perdure {

std::uint64_t checksum(Bytes bytes, std::uint64_t seed) {
#if defined(__x86_64__)
  // XXH3 uses no vectors on less.
  constexpr std::size_t least_vector_bytes = 241;
  if (bytes.size() >= least_vector_bytes && __builtin_cpu_supports("avx2")) {
    return checksum_with_avx2(bytes.data(), bytes.size(), seed);
  }
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace perdure
