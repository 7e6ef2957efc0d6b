#pragma once

// The word of a `perdure::mutex`: a tag in the top 16 bits, the holder's lock token in bits 2 to 33, and
// the state in the lowest two. A state under another token than the heap's is from before a restart.

#include <cstdint>

namespace perdure::detail {

/// Lets `verify_writes` tell locking, which is never declared, from a forgotten `will_write`.
inline constexpr std::uint64_t mutex_tag = std::uint64_t{0xd1c7} << 48;

constexpr bool is_mutex_word(std::uint64_t word) { return word >> 34 == mutex_tag >> 34; }

/// Whether a mutex that has been locked in this opening of the heap could hold exactly this word.
constexpr bool is_mutex_in_use(std::uint64_t word, std::uint32_t lock_token) {
  return word == mutex_tag || (word | 2) == (mutex_tag | std::uint64_t{lock_token} << 2 | 3);
}

}  // namespace perdure::detail
