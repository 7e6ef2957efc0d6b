#include "harness/workload.hpp"

#include <algorithm>

#include "harness/zipfian.hpp"

namespace perdure::bench {

std::span<const std::uint32_t> KeySpace::zipfian_draws() {
  if (zipfian_draws_.empty()) {
    // Dozens of epochs' worth, so that neither a cache nor a checkpoint can profit from the repetition.
    constexpr std::uint64_t max_draws = std::uint64_t{8} << 20;
    // A prime above any key count: multiplying by it permutes the indexes, so age and popularity differ.
    constexpr std::uint64_t scatter = 2'654'435'761;
    const Zipfian zipfian(loaded_, 0.99);
    Random random(loaded_);
    zipfian_draws_.resize(std::min(max_draws, 4 * loaded_));
    for (std::uint32_t& draw : zipfian_draws_) {
      draw = static_cast<std::uint32_t>((zipfian.rank(random.fraction()) + 1) * scatter % loaded_);
    }
  }
  return zipfian_draws_;
}

OperationStream::OperationStream(KeySpace& keys, Workload workload, Distribution distribution,
                                 std::uint64_t seed, unsigned thread, unsigned threads)
    : workload_(workload),
      random_(scramble(seed) + thread),
      loaded_(keys.loaded()),
      unused_index_(keys.first_unused() + thread),
      threads_(threads) {
  if (distribution == Distribution::zipfian) {
    draws_ = keys.zipfian_draws();
    position_ = random_.next() % draws_.size();
  }
}

}  // namespace perdure::bench
