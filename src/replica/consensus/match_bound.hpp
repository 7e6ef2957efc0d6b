#pragma once

#include <algorithm>
#include <cstdint>

namespace perdure::replica {

/// How much of its log a follower may report as matching the leader's.
///
/// libraft 0.15 reports all that it has stored, also entries that an earlier leader left and this one has not
/// yet overwritten. The leader would count those as copies of its own, and could acknowledge a write that
/// only it holds. Ongaro and Ousterhout (2014, figure 2) count only what a leader's own message has matched.
class MatchBound {
 public:
  /// A message from the leader of `term` has matched the log through `index`.
  void note_match(std::uint64_t term, std::uint64_t index) {
    if (term < term_) return;
    index_ = term == term_ ? std::max(index_, index) : index;
    term_ = term;
  }

  [[nodiscard]] std::uint64_t clamp(std::uint64_t term, std::uint64_t stored_index) const {
    return term == term_ ? std::min(stored_index, index_) : 0;
  }

 private:
  std::uint64_t term_ = 0;
  std::uint64_t index_ = 0;
};

}  // namespace perdure::replica
