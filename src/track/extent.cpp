#include "track/extent.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace perdure::track {
namespace {

bool can_join(Extent earlier, std::uint64_t start) {
  return start >= earlier.offset() && start <= earlier.end() &&
         start / Extent::window_bytes == earlier.offset() / Extent::window_bytes;
}

Extent joined(Extent earlier, std::uint64_t end) {
  return {earlier.offset(), std::max(earlier.end(), end) - earlier.offset()};
}

/// Passes only over the bits in which the offsets differ: two passes for the lines of a 256 MiB heap.
void radix_sort(Extents& extents, Extents& scratch) {
  constexpr unsigned digit_bits = 12;
  constexpr std::size_t digit_mask = (1U << digit_bits) - 1;
  std::uint64_t varying = 0;
  for (const Extent extent : extents) varying |= extent.offset() ^ extents.front().offset();
  scratch.resize(extents.size());
  while (varying != 0) {
    const auto shift = static_cast<unsigned>(std::countr_zero(varying));
    std::array<std::uint32_t, digit_mask + 1> places{};
    for (const Extent extent : extents) ++places[(extent.offset() >> shift) & digit_mask];
    std::uint32_t total = 0;
    for (std::uint32_t& place : places) total += std::exchange(place, total);
    for (const Extent extent : extents) scratch[places[(extent.offset() >> shift) & digit_mask]++] = extent;
    extents.swap(scratch);
    varying &= ~(std::uint64_t{digit_mask} << shift);
  }
}

}  // namespace

void append_range(Extents& extents, std::uint64_t start, std::uint64_t end) {
  while (start < end) {
    const std::uint64_t stop = std::min(end, align_up(start + 1, Extent::window_bytes));
    if (!extents.empty() && can_join(extents.back(), start)) {
      extents.back() = joined(extents.back(), stop);
    } else {
      extents.emplace_back(start, stop - start);
    }
    start = stop;
  }
}

void sort_and_merge(Extents& extents, Extents& scratch) {
  constexpr std::size_t radix_threshold = 256;
  if (extents.empty()) return;
  if (extents.size() < radix_threshold || extents.size() > UINT32_MAX) {
    std::ranges::sort(extents, {}, &Extent::offset);
  } else {
    radix_sort(extents, scratch);
  }
  auto last = extents.begin();
  for (const Extent extent : extents) {
    if (can_join(*last, extent.offset())) {
      *last = joined(*last, extent.end());
    } else {
      *++last = extent;
    }
  }
  extents.erase(last + 1, extents.end());
}

Extents subtract(const Extents& whole, const Extents& removed) {
  Extents rest;
  auto first = removed.begin();
  for (const Extent extent : whole) {
    std::uint64_t start = extent.offset();
    while (first != removed.end() && first->end() <= start) ++first;
    for (auto cut = first; cut != removed.end() && cut->offset() < extent.end(); ++cut) {
      append_range(rest, start, cut->offset());
      start = cut->end();
    }
    append_range(rest, start, extent.end());
  }
  return rest;
}

}  // namespace perdure::track
