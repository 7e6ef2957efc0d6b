#pragma once

#include <cstdint>

namespace perdure::bench {

/// SplitMix64's finaliser. It is one-to-one, so distinct inputs give distinct keys.
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Maps 32 random bits to [0, limit) without a division. `limit` is at most 2^32.
constexpr std::uint64_t reduce(std::uint32_t bits, std::uint64_t limit) { return (bits * limit) >> 32; }

/// SplitMix64: about a nanosecond a number.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(scramble(seed)) {}

  std::uint64_t next() { return scramble(state_ += 0x9e3779b97f4a7c15); }
  /// Uniform in [0, 1).
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

}  // namespace perdure::bench
