// Built with AVX2 on x86-64. So it must use no inline function that another file could share.

#include "base/checksum_avx2.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace perdure {

std::uint64_t checksum_with_avx2(const void* bytes, std::size_t size_bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size_bytes, seed);
}

}  // namespace perdure
