#pragma once

// One timed run: threads send requests to a new travel agency, one transaction each. Afterwards the database
// is checked, and a wrong result throws.

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>

#include "harness/system.hpp"

namespace perdure::bench {

inline constexpr std::array isolation_names{"exclusive", "two-phase", "optimistic"};

struct BookingRun {
  std::filesystem::path path;
  std::string heap_options;
  std::string isolation;
  unsigned threads = 1;
  /// In each of the four tables.
  std::uint64_t rows = 0;
  /// Of all threads together.
  std::uint64_t requests = 0;
  /// Ends the run early.
  double max_seconds = 0;
  std::uint64_t seed = 0;
};

TurnResult book_travel(const BookingRun& run);

}  // namespace perdure::bench
