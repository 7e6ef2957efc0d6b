#pragma once

// Threads that move money between shared accounts, and look at each other's results. Each account counts
// its changes, so the version that a transaction saw says which other one it read from.

#include <perdure/heap.hpp>

#include <array>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "medium/sim/memory_recorder.hpp"

namespace perdure::testing {

class Exchange {
 public:
  static constexpr std::size_t threads = 3;
  /// The last two are in a Map and a HashMap.
  static constexpr std::size_t accounts = 5;

  enum class Reads { guarded, unlocked };

  Exchange(Isolation isolation, Reads reads) : isolation_(isolation), reads_(reads) {}

  /// Opens the accounts. Only states from then on can be judged.
  static void set_up(Heap& heap);
  void run(Heap& heap, sim::MemoryRecorder& recorder, std::uint64_t seed);

  /// How many committed audits saw part of a transfer.
  [[nodiscard]] std::size_t unbalanced_audits() const;
  /// How many transactions changed no account, but saw another thread's change.
  [[nodiscard]] std::size_t reads_across_threads() const;
  /// What is wrong with a recovered heap, if anything. `acknowledged` is the trace's.
  [[nodiscard]] std::optional<std::string> judge(Heap& heap, std::uint64_t acknowledged) const;

 private:
  struct Use {
    std::size_t account = 0;
    std::uint64_t version_seen = 0;
    /// 0 if it only read.
    std::int64_t change = 0;
  };

  struct Deal {
    std::size_t thread = 0;
    /// Among its thread's deals that write, from 1. 0 if it wrote nothing at all.
    std::uint64_t number = 0;
    std::vector<Use> uses;
    bool is_unbalanced = false;
  };

  Deal make_deal(Heap& heap, std::size_t thread, std::mt19937_64& random) const;

  Isolation isolation_;
  Reads reads_;
  std::mutex mutex_;
  /// In the order in which they returned. A trace's `acknowledged` counts them.
  std::vector<Deal> deals_;
};

}  // namespace perdure::testing
