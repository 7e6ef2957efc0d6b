#pragma once

#include <array>
#include <cstdint>

#include "cli/probe/study/barrier.hpp"

namespace perdure::cli::probe {

/// A search tree that each change rebalances, and so writes in several places.
class RedBlackTree {
 public:
  static constexpr std::size_t bytes_per_key = line_bytes;

  struct alignas(line_bytes) Node {
    std::uint64_t key;
    std::array<Node*, 2> children;
    Node* parent;
    bool is_red;
  };

  explicit RedBlackTree(MutableBytes memory) : pool_(memory) {}

  [[nodiscard]] bool contains(std::uint64_t key) const { return find(key) != nullptr; }
  /// `key` must be absent. False if there is no room.
  bool insert(std::uint64_t key, Barrier barrier);
  bool erase(std::uint64_t key, Barrier barrier);

  [[nodiscard]] Node* top() const { return pool_.roots().top; }

 private:
  struct Roots {
    Node* top;
  };

  [[nodiscard]] Node* find(std::uint64_t key) const;
  void replace(const Node* old, Node* fresh, Barrier barrier);
  void raise(Node* node, Barrier barrier);
  void mend_double_red(Node* node, Barrier barrier);
  void mend_missing_black(Node* parent, std::size_t side, Barrier barrier);

  NodePool<Roots, Node> pool_;
};

}  // namespace perdure::cli::probe
