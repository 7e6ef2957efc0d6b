#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/bytes.hpp"
#include "suites/settings.hpp"

namespace perdure::bench {

/// Forty large arrays, and as many of 32 KiB as there is room for.
inline std::array<std::size_t, 2> array_counts(const Settings& settings) {
  return {40, settings.snapshot_bytes / (32 * kib)};
}

/// Changes every word, to values that no disk or host can compress or share.
inline void advance_field(MutableBytes memory, std::uint64_t step) {
  std::uint64_t value = (step + 1) * 0xbf58'476d'1ce4'e5b9 + reinterpret_cast<std::uintptr_t>(memory.data());
  for (std::size_t at = 0; at + word_bytes <= memory.size(); at += word_bytes) {
    value += 0x9e37'79b9'7f4a'7c15;
    store_unaligned(memory.data() + at, value ^ value >> 29);
  }
}

}  // namespace perdure::bench
