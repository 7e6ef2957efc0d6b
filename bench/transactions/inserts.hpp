#pragma once

// One timed run: random 8-byte keys with 256-byte values go into an empty structure, one transaction each.
// Afterwards the structure is checked, and a wrong result throws.

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "harness/system.hpp"

namespace perdure::bench {

inline constexpr std::array structure_names{"hash-map", "red-black-tree", "skip-list", "b-plus-tree"};

struct InsertRun {
  std::filesystem::path path;
  std::string structure;
  std::uint64_t keys = 0;
  /// Ends the run early.
  std::optional<double> max_seconds;
  std::uint64_t seed = 0;
};

TurnResult insert_into_heap(const InsertRun& run, const std::string& options);

TurnResult insert_into_plain_memory(const InsertRun& run, bool has_huge_pages);

/// With `is_emulated`, libpmemobj takes the file for persistent memory. Without, it calls `msync`.
TurnResult insert_into_pmemobj(const InsertRun& run, bool is_emulated, bool has_huge_pages);

}  // namespace perdure::bench
