#pragma once

// The process that gets killed.

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>

#include "bank.hpp"

namespace demo {

inline constexpr unsigned writer_count = 2;
inline constexpr std::chrono::milliseconds sync_interval{250};

/// What one writer had got through when it was killed, counted outside the heap.
struct Tally {
  std::uint64_t done = 0;
  /// Those that were done before a `sync` that returned.
  std::uint64_t acknowledged = 0;
};

struct Crash {
  std::array<Tally, writer_count> tallies{};
  std::chrono::duration<double> ran_for{};
};

/// Starts a process whose threads make transfers as the tellers from `first_teller` up, and kills it with
/// SIGKILL once it has run for `lifetime` and synced at least once. Throws if it ends in any other way.
Crash run_writers_and_kill(const std::filesystem::path& heap_path, const Words& words, unsigned first_teller,
                           std::chrono::milliseconds lifetime);

}  // namespace demo
