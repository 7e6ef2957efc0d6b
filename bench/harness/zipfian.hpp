#pragma once

#include <cstdint>

namespace perdure::bench {

/// The sum of rank^-skew over the ranks from 1 to `count`, in constant time. `skew` is in (0, 1).
double zeta(std::uint64_t count, double skew);

/// Ranks in [0, count), of which 0 is the most popular. This is YCSB's method (Gray and others, 1994):
/// exact for the first two ranks, and a continuous approximation for the rest.
class Zipfian {
 public:
  /// Throws unless there are three ranks or more, and `skew` is in (0, 1).
  Zipfian(std::uint64_t count, double skew);

  /// The rank at `fraction`, in [0, 1), of the cumulative distribution.
  [[nodiscard]] std::uint64_t rank(double fraction) const;

 private:
  std::uint64_t count_;
  double exponent_;
  double first_share_;
  double first_two_share_;
  double tail_slope_;
};

}  // namespace perdure::bench
