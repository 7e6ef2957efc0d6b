#pragma once

// The other roots of pointers.heap in format-1.tar.xz. The heap stores these types' names and layouts.

#include <perdure/perdure.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>
#include <vector>

namespace perdure::sample {

/// Free under AddressSanitizer, under ThreadSanitizer, and without them.
inline constexpr std::uintptr_t address = 0x5500'0000'0000;

inline constexpr std::uint32_t library_version = 3;
/// Takes two whole chunks.
inline constexpr std::size_t huge_value_bytes = 2'200'000;

/// The watched root "library".
struct Library {
  std::vector<std::uint64_t, allocator<std::uint64_t>> epochs;
  std::map<int, string, std::less<>, allocator<std::pair<const int, string>>> titles;
  std::uint64_t* plain = nullptr;
  Map index;
  /// Held when the writer died.
  mutex lock;
};

/// The marked root "counters".
struct Counters {
  std::array<std::uint32_t, 6> by_epoch{};
  ptr<double> relative;
};

}  // namespace perdure::sample
