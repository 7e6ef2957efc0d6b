#pragma once

// What was done to the roots "map" and "hashed" of relocatable.heap and pointers.heap in format-1.tar.xz.
// The archive never changes, so neither may any value here.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace perdure::sample {

using Pairs = std::map<std::string, std::string>;
/// A key with no value is erased.
using Changes = std::map<std::string, std::optional<std::string>>;

/// Epoch 1 is folded into the image, and the others are in the log.
inline constexpr std::uint64_t last_epoch = 5;

/// Has a prime period, so that it packs well and yet a misplaced block shows.
inline std::string filler(std::size_t size_bytes) {
  std::string text(size_bytes, '\0');
  for (std::size_t at = 0; at < size_bytes; ++at) text[at] = static_cast<char>(0xc0 + at % 61);
  return text;
}

inline std::string numbered_key(int number) { return std::string("k").append(std::to_string(1000 + number)); }

inline Changes first_changes() {
  Changes changes;
  // Enough leaves for two levels of inner nodes, and enough keys for two segments.
  for (int number = 0; number < 500; ++number) changes[numbered_key(number)] = std::to_string(number % 7);
  // Keys that differ only in length, on both sides of a slice's end. Values on both sides of a slot's size.
  for (std::size_t size = 0; size <= 18; ++size) changes[std::string(size, '\0')] = filler(size);
  for (int number = 0; number < 20; ++number) {
    changes[std::string("a prefix of three slices").append(std::to_string(number))] = filler(number);
  }
  changes[std::string(8, '\xff')] = "the last slice";
  changes[filler(3000)] = "a long key";
  changes["slab of several pages"] = filler(40'000);
  return changes;
}

inline Changes changes_in(std::uint64_t epoch) {
  Changes changes;
  switch (epoch) {
    case 1:
      return first_changes();
    case 2:
      for (int number = 100; number < 140; ++number) changes[numbered_key(number)] = std::nullopt;
      return changes;
    case 3:  // Too large for the log's first segment.
      return {{"run of pages", filler(140'000)}};
    case 4:
      return {{numbered_key(7), "now too long for its slot"}, {"a prefix of three slices19", "short"}};
    default:
      return {{"last epoch", "yes"}, {numbered_key(499), std::nullopt}};
  }
}

inline Pairs pairs_after(std::uint64_t epoch) {
  Pairs pairs;
  for (std::uint64_t each = 1; each <= epoch; ++each) {
    for (const auto& [key, value] : changes_in(each)) {
      pairs.erase(key);
      if (value) pairs.emplace(key, *value);
    }
  }
  return pairs;
}

}  // namespace perdure::sample
