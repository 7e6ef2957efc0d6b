#pragma once

#include <unistd.h>

#include <cstdint>
#include <span>

#include "base/descriptor.hpp"
#include "base/mapping.hpp"

namespace perdure {

/// What a process's `pagemap` in /proc says of one page.
struct PageMapEntry {
  std::uint64_t bits;

  /// Present or swapped.
  [[nodiscard]] bool is_populated() const { return bits >> 62 != 0; }
  [[nodiscard]] bool is_of_file() const { return (bits >> 61 & 1) != 0; }
  [[nodiscard]] bool is_guard() const { return (bits >> 58 & 1) != 0; }
};

/// For the pages from that of `address` on. Returns how many entries it has read, or -1 and sets `errno`.
inline std::ptrdiff_t read_page_map(const Descriptor& page_map, std::uintptr_t address,
                                    std::span<PageMapEntry> entries) {
  const auto position = static_cast<off_t>(address / page_bytes() * sizeof(PageMapEntry));
  const ssize_t size_bytes = ::pread(page_map.get(), entries.data(), entries.size_bytes(), position);
  return size_bytes < 0 ? -1 : size_bytes / static_cast<ssize_t>(sizeof(PageMapEntry));
}

}  // namespace perdure
