#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "harness/random.hpp"
#include "harness/records.hpp"

namespace perdure::bench {

/// A mix of operations. What is not a write is a read.
struct Workload {
  char letter = 0;
  unsigned write_percent = 0;
  /// Reads are scans, and writes insert new keys.
  bool scans = false;
};

inline constexpr Workload ycsb_a{'A', 50, false};
inline constexpr Workload ycsb_b{'B', 5, false};
inline constexpr Workload ycsb_c{'C', 0, false};
inline constexpr Workload ycsb_e{'E', 5, true};
inline constexpr Workload updates_only{'U', 100, false};

inline constexpr unsigned max_scan_length = 100;

enum class Distribution { uniform, zipfian };

constexpr const char* name_of(Distribution distribution) {
  return distribution == Distribution::uniform ? "uniform" : "zipfian";
}

/// The keys that one system holds.
class KeySpace {
 public:
  explicit KeySpace(std::uint64_t loaded = 0) : loaded_(loaded), first_unused_(loaded) {}

  /// Reads and updates choose among the indexes below this.
  [[nodiscard]] std::uint64_t loaded() const { return loaded_; }
  /// Inserts take indexes from here upward.
  [[nodiscard]] std::uint64_t first_unused() const { return first_unused_; }
  void use(std::uint64_t count) { first_unused_ += count; }

  /// Indexes drawn ahead of time, because a draw costs a `pow`. Slow on the first call.
  std::span<const std::uint32_t> zipfian_draws();

 private:
  std::uint64_t loaded_;
  std::uint64_t first_unused_;
  std::vector<std::uint32_t> zipfian_draws_;
};

struct Operation {
  enum class Kind { get, put, scan };
  Kind kind = Kind::get;
  std::uint64_t key = 0;
  /// A put's value, or a scan's length.
  std::uint64_t argument = 0;

  bool operator==(const Operation&) const = default;
};

/// One thread's operations, at a few nanoseconds each. Equal arguments give equal streams.
class OperationStream {
 public:
  OperationStream(KeySpace& keys, Workload workload, Distribution distribution, std::uint64_t seed,
                  unsigned thread = 0, unsigned threads = 1);

  Operation next() {
    const std::uint64_t bits = random_.next();
    const auto low = static_cast<std::uint32_t>(bits);
    const auto high = static_cast<std::uint32_t>(bits >> 32);
    if (reduce(high, 100) < workload_.write_percent) {
      const std::uint64_t key = key_at(workload_.scans ? next_unused_index() : choose_index(low));
      return {Operation::Kind::put, key, value_for(key, high)};
    }
    const std::uint64_t key = key_at(choose_index(low));
    if (!workload_.scans) return {Operation::Kind::get, key, 0};
    return {Operation::Kind::scan, key, 1 + high % max_scan_length};
  }

 private:
  std::uint64_t choose_index(std::uint32_t bits) {
    if (draws_.empty()) return reduce(bits, loaded_);
    if (++position_ == draws_.size()) position_ = 0;
    return draws_[position_];
  }

  std::uint64_t next_unused_index() {
    const std::uint64_t index = unused_index_;
    unused_index_ += threads_;
    return index;
  }

  Workload workload_;
  Random random_;
  std::uint64_t loaded_;
  std::uint64_t unused_index_;
  unsigned threads_;
  std::span<const std::uint32_t> draws_;
  std::size_t position_ = 0;
};

}  // namespace perdure::bench
