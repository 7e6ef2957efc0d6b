#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace perdure::sample {

/// The root `ledger` of the heaps in engines-1.tar.xz.
struct Ledger {
  std::array<std::uint8_t, 16> bytes;
};

inline constexpr Ledger committed_ledger = {{0, 0, 0, 7, 7, 7, 7, 7, 7, 7, 7, 0, 0, 0, 0, 0}};
inline std::string huge_value() { return std::string(std::size_t{3} << 20, 'h'); }

}  // namespace perdure::sample
