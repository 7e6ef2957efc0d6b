#pragma once

// A second reader of log payloads, which follows docs/format.md and shares no code with the library's.

#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.hpp"

namespace perdure::fuzz {

struct Run {
  std::uint32_t chunk;
  Bytes changes;
};

/// Nothing if the payload is malformed.
std::optional<std::vector<Run>> split_into_runs(Bytes payload);

/// Returns false if the changes are malformed.
bool replay(Bytes changes, MutableBytes chunk);

/// Compares as fast as `memcmp` does, which a loop cannot under the fuzzer's instrumentation.
inline bool same_bytes(Bytes left, Bytes right) {
  return left.size() == right.size() &&
         (left.empty() || std::memcmp(left.data(), right.data(), left.size()) == 0);
}

}  // namespace perdure::fuzz
