#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"

namespace perdure::replica::services {

/// Spreads ids evenly, also those that count in steps. Stored data depends on it, so it must never change.
constexpr std::size_t shard_index(std::uint64_t id, std::size_t shard_count) {
  return ((id * 0x9e3779b97f4a7c15 >> 32) * shard_count) >> 32;
}

/// A number as a map's key or a digest's field. The view lasts as long as the number.
template <class Number>
std::string_view number_text(const Number& number) {
  return chars_of(bytes_of(number));
}

}  // namespace perdure::replica::services
