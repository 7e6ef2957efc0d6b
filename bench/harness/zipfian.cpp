#include "harness/zipfian.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace perdure::bench {

double zeta(std::uint64_t count, double skew) {
  const std::uint64_t exact_terms = std::min<std::uint64_t>(count, 10'000);
  double sum = 0;
  for (std::uint64_t rank = 1; rank <= exact_terms; ++rank) sum += std::pow(static_cast<double>(rank), -skew);
  // So far out the curve is nearly straight, and each term equals the integral around it.
  const auto integral_to = [&](std::uint64_t rank) {
    return std::pow(static_cast<double>(rank) + 0.5, 1 - skew) / (1 - skew);
  };
  return sum + (integral_to(count) - integral_to(exact_terms));
}

Zipfian::Zipfian(std::uint64_t count, double skew) : count_(count) {
  if (count < 3 || !(skew > 0 && skew < 1)) {
    throw std::invalid_argument("a Zipfian distribution needs three ranks or more and a skew in (0, 1)");
  }
  exponent_ = 1 / (1 - skew);
  first_share_ = 1 / zeta(count, skew);
  first_two_share_ = zeta(2, skew) * first_share_;
  tail_slope_ = (1 - std::pow(2 / static_cast<double>(count), 1 - skew)) / (1 - first_two_share_);
}

std::uint64_t Zipfian::rank(double fraction) const {
  if (fraction < first_share_) return 0;
  if (fraction < first_two_share_) return 1;
  const double position = std::pow(1 - tail_slope_ * (1 - fraction), exponent_);
  return std::min(count_ - 1, static_cast<std::uint64_t>(position * static_cast<double>(count_)));
}

}  // namespace perdure::bench
