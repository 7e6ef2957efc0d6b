#pragma once

#include <cstdint>
#include <string_view>

namespace perdure::cli::probe {

/// The sizes of the data caches, which set those of the study's working sets.
struct Caches {
  std::uint64_t first_bytes = 0;
  std::uint64_t second_bytes = 0;
  std::uint64_t last_bytes = 0;

  /// As the kernel reports them. Throws if it does not.
  static Caches detect();
  /// Reads a list such as `32K,1M,22M`.
  static Caches parse(std::string_view text);
};

}  // namespace perdure::cli::probe
