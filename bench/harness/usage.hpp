#pragma once

// What the calling process uses, as the kernel counts it.

#include <cstdint>

namespace perdure::bench {

/// Resident memory, without the page cache.
std::uint64_t anonymous_memory_bytes();

struct WrittenBytes {
  /// Handed to `write` and its kin.
  std::uint64_t by_calls = 0;
  /// Bound for the disk, also through a mapping.
  std::uint64_t to_storage = 0;

  bool operator==(const WrittenBytes&) const = default;
};

WrittenBytes written_bytes();

/// Waits until the process's other threads neither compute, write nor wait for the disk. Returns for how
/// many seconds they were still busy. Throws if they go on for minutes.
double wait_until_quiet();

}  // namespace perdure::bench
