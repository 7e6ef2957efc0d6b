#pragma once

#include <cstddef>
#include <cstdint>

namespace perdure {

/// What `checksum` returns, for an x86-64 processor that has AVX2.
std::uint64_t checksum_with_avx2(const void* bytes, std::size_t size_bytes, std::uint64_t seed);

}  // namespace perdure
