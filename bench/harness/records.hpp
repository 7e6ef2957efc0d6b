#pragma once

// The keys and values that every system stores.

#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "harness/random.hpp"

namespace perdure::bench {

/// Counting up through the indexes visits the keys in random order.
constexpr std::uint64_t key_at(std::uint64_t index) { return scramble(index + 1); }

/// The first `count` keys in ascending order, for bulk loading.
std::vector<std::uint64_t> sorted_keys(std::uint64_t count);

/// A new `stamp` changes both halves of the value, which together still tell whose value it is.
constexpr std::uint64_t value_for(std::uint64_t key, std::uint32_t stamp = 0) {
  return (std::uint64_t{stamp} << 32) | (stamp ^ static_cast<std::uint32_t>(key));
}

constexpr bool belongs_to(std::uint64_t key, std::uint64_t value) {
  return value == value_for(key, static_cast<std::uint32_t>(value >> 32));
}

/// A number as 8 big-endian bytes, so that byte-string stores order keys as the integer stores do.
class Word {
 public:
  explicit Word(std::uint64_t number) : stored_(__builtin_bswap64(number)) {}

  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(&stored_), sizeof stored_};
  }

  static std::uint64_t decode(std::string_view bytes) {
    std::uint64_t stored = 0;
    if (bytes.size() != sizeof stored) throw std::runtime_error("a stored key or value is not 8 bytes long");
    std::memcpy(&stored, bytes.data(), sizeof stored);
    return __builtin_bswap64(stored);
  }

 private:
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t stored_;
};

}  // namespace perdure::bench
