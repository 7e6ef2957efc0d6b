#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"

namespace perdure::masstree {

/// Eight bytes of a key, padded with zeros, as a number that sorts as they do.
using Slice = std::uint64_t;
inline constexpr std::size_t slice_bytes = 8;
inline constexpr Slice max_slice = UINT64_MAX;

/// What one layer of the trie sees of a key.
struct LayerKey {
  /// The `length` of a key that goes on past this slice.
  static constexpr std::uint8_t continues = slice_bytes + 1;

  Slice slice;
  std::uint8_t length;

  /// Of `rest`, the part of a key that the layers above have not used.
  static LayerKey of(std::string_view rest) {
    if (rest.size() >= slice_bytes) {
      return {__builtin_bswap64(load_unaligned<Slice>(rest.data())),
              static_cast<std::uint8_t>(std::min<std::size_t>(rest.size(), continues))};
    }
    Slice slice = 0;
    for (std::size_t at = 0; at < rest.size(); ++at)
      slice |= Slice{static_cast<std::uint8_t>(rest[at])} << (56 - 8 * at);
    return {slice, static_cast<std::uint8_t>(rest.size())};
  }

  auto operator<=>(const LayerKey&) const = default;
};

}  // namespace perdure::masstree
