#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace perdure::track {

/// An exact set of bytes, which tells what is new in each range that it is given. Made for a handful of
/// ranges, and logarithmic for millions.
class RangeSet {
 public:
  /// Adds the bytes from `start` to `end`, and calls `on_new(start, end)` for each part that it lacked.
  template <class OnNew>
  void add(std::uint64_t start, std::uint64_t end, OnNew on_new) {
    if (few_.size() == max_few) [[unlikely]] {
      for (const auto& [first, last] : few_) many_.emplace_hint(many_.end(), last, first);
      few_.clear();
    }
    if (many_.empty()) return add_to_few(start, end, on_new);
    add_to_many(start, end, on_new);
  }
  void add(std::uint64_t start, std::uint64_t end) {
    add(start, end, [](std::uint64_t /*start*/, std::uint64_t /*end*/) {});
  }

  /// In order, with ranges that touch joined.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [start, end] : few_) visit(start, end);
    for (const auto& [end, start] : many_) visit(start, end);
  }

  [[nodiscard]] bool empty() const { return few_.empty() && many_.empty(); }

  void clear() noexcept {
    few_.clear();
    if (!many_.empty()) many_.clear();
  }

 private:
  using Range = std::pair<std::uint64_t, std::uint64_t>;
  static constexpr std::size_t max_few = 128;

  template <class OnNew>
  void add_to_few(std::uint64_t start, std::uint64_t end, OnNew on_new) {
    // Counting has no branch to mispredict.
    const auto first =
        few_.begin() + std::ranges::count_if(few_, [&](const Range& range) { return range.second < start; });
    auto last = first;
    std::uint64_t covered = start;
    for (; last != few_.end() && last->first <= end; ++last) {
      if (last->first > covered) on_new(covered, last->first);
      covered = std::max(covered, last->second);
    }
    if (covered < end) on_new(covered, end);
    if (first == last) {
      // For a handful, moving them by hand is faster than the call that `insert` makes.
      const auto place = static_cast<std::size_t>(first - few_.begin());
      few_.emplace_back(start, end);
      for (std::size_t at = few_.size() - 1; at > place; --at) std::swap(few_[at], few_[at - 1]);
    } else {
      *first = {std::min(first->first, start), std::max(covered, end)};
      few_.erase(first + 1, last);
    }
  }

  template <class OnNew>
  [[gnu::noinline]] void add_to_many(std::uint64_t start, std::uint64_t end, OnNew on_new) {
    const auto first = many_.lower_bound(start);
    auto last = first;
    std::uint64_t covered = start;
    for (; last != many_.end() && last->second <= end; ++last) {
      if (last->second > covered) on_new(covered, last->second);
      covered = std::max(covered, last->first);
    }
    if (covered < end) on_new(covered, end);
    if (first != last) start = std::min(start, first->second);
    const auto joined = many_.insert_or_assign(last, std::max(covered, end), start);
    if (first != last) many_.erase(first, joined);
  }

  std::vector<Range> few_;
  std::map<std::uint64_t, std::uint64_t> many_;  ///< End to start.
};

}  // namespace perdure::track
