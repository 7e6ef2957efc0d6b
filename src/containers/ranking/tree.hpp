#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "containers/ranking/layout.hpp"
#include "heap/core.hpp"

namespace perdure::ranking {

using Order = detail::Ranking::Order;

/// One call's access to a priority queue. Changes are made inside a section. Each finds its whole path
/// first, so that a comparison or a load that throws has changed nothing.
class Tree {
 public:
  explicit Tree(const ptr<Header>& object);

  [[nodiscard]] Header& header() const { return header_; }
  [[nodiscard]] Node& node(Offset offset) const { return core_.at<Node>(offset); }
  /// The nodes by position. It lasts until one is added or erased.
  [[nodiscard]] std::span<const Offset> nodes() const { return header_.order; }

  void visit_top(Order order, std::uint64_t count, detail::Ranking::Visitor visit) const;

  void insert(Order order, const Entry& entry) const;
  void reprioritise(Order order, Offset offset, const void* priority) const;
  void erase(Order order, Offset offset) const;
  void clear() const;

 private:
  /// The positions that an entry passes, from where it starts to where it belongs.
  struct Path {
    std::array<std::uint64_t, 33> positions;
    std::size_t length = 0;
  };

  [[nodiscard]] Path find_path(Order order, const Entry& entry, std::uint64_t start,
                               std::span<const Offset> nodes) const;
  void follow(const Path& path, Offset moving) const;

  detail::HeapCore& core_;
  detail::ThreadState& thread_;
  Header& header_;
};

}  // namespace perdure::ranking
