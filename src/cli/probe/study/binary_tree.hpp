#pragma once

#include <array>
#include <cstdint>

#include "cli/probe/study/barrier.hpp"

namespace perdure::cli::probe {

/// A search tree that is never balanced.
class BinaryTree {
 public:
  static constexpr std::size_t bytes_per_key = line_bytes;

  explicit BinaryTree(MutableBytes memory) : pool_(memory) {}

  [[nodiscard]] bool contains(std::uint64_t key) const { return *link_to(key) != nullptr; }

  /// `key` must be absent. False if there is no room.
  bool insert(std::uint64_t key, Barrier barrier) {
    if (pool_.is_exhausted()) return false;
    Node* const node = pool_.take();
    barrier.set(*node, {key, {}});
    barrier.set(*link_to(key), node);
    return true;
  }

  bool erase(std::uint64_t key, Barrier barrier) {
    Node** link = link_to(key);
    Node* const found = *link;
    if (found == nullptr) return false;
    if (found->children[0] != nullptr && found->children[1] != nullptr) {
      link = &found->children[1];
      while ((*link)->children[0] != nullptr) link = &(*link)->children[0];
      barrier.set(found->key, (*link)->key);
    }
    Node* const leaving = *link;
    barrier.set(*link, leaving->children[leaving->children[0] == nullptr ? 1 : 0]);
    pool_.give_back(leaving);
    return true;
  }

 private:
  struct alignas(line_bytes) Node {
    std::uint64_t key;
    std::array<Node*, 2> children;
  };
  struct Roots {
    Node* top;
  };

  /// The link that leads to `key`, or would.
  [[nodiscard]] Node** link_to(std::uint64_t key) const {
    Node** link = &pool_.roots().top;
    while (*link != nullptr && (*link)->key != key) link = &(*link)->children[key > (*link)->key ? 1 : 0];
    return link;
  }

  NodePool<Roots, Node> pool_;
};

}  // namespace perdure::cli::probe
