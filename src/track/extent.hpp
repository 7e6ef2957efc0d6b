#pragma once

#include <cstdint>
#include <vector>

#include "base/bytes.hpp"

namespace perdure::track {

/// A range of tracked memory, in one word so that lists of them are small and sort fast. It never
/// crosses a multiple of `window_bytes`.
class Extent {
 public:
  static constexpr std::uint64_t window_bytes = 32 * kib;

  Extent() = default;
  constexpr Extent(std::uint64_t offset, std::uint64_t size_bytes) : bits_(offset << 16 | size_bytes) {}

  [[nodiscard]] constexpr std::uint64_t offset() const { return bits_ >> 16; }
  [[nodiscard]] constexpr std::uint64_t size_bytes() const { return bits_ & 0xffff; }
  [[nodiscard]] constexpr std::uint64_t end() const { return offset() + size_bytes(); }

  bool operator==(const Extent&) const = default;

 private:
  std::uint64_t bits_;
};

using Extents = std::vector<Extent>;

/// Appends the range from `start` to `end`, cut at window boundaries. Extends the last extent if it can.
void append_range(Extents& extents, std::uint64_t start, std::uint64_t end);

/// Sorts by offset, and joins extents that overlap or touch. `scratch` only saves allocations.
void sort_and_merge(Extents& extents, Extents& scratch);

/// What `whole` covers and `removed` does not. Both are sorted and merged.
Extents subtract(const Extents& whole, const Extents& removed);

}  // namespace perdure::track
