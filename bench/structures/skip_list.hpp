#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "harness/random.hpp"
#include "structures/access.hpp"

namespace perdure::bench {

/// A quarter of each level's nodes reach the next. An insert declares one range in each node that will point
/// to the new one.
template <class Value>
class SkipList {
 public:
  template <class Access>
  bool insert(Access& access, std::uint64_t key, const Value& value) {
    std::array<Link*, max_height> before;
    if (search(key, head_.data(), before) != nullptr) return false;

    const unsigned height = height_of(key);
    Node* node = ::new (access.allocate(sizeof(Node) + height * sizeof(Link))) Node{value, key};
    for (unsigned level = 0; level < height;) {
      Link* tower = before[level];
      unsigned end = level + 1;
      while (end < height && before[end] == tower) ++end;
      access.declare(tower + level, (end - level) * sizeof(Link));
      for (; level < end; ++level) node->tower()[level].next = std::exchange(tower[level].next, node);
    }
    return true;
  }

  template <class Access>
  Value* find(Access& /*access*/, std::uint64_t key) const {
    std::array<const Link*, max_height> before;
    Node* node = search(key, head_.data(), before);
    return node == nullptr ? nullptr : &node->value;
  }

  template <class Visit>
  void check(Visit visit) const {
    std::array<Link, max_height> awaited = head_;
    while (Node* node = awaited[0].next) {
      for (unsigned level = 0; level < height_of(node->key); ++level) {
        require_sound(awaited[level].next == node, "a level of the skip list misses a node");
        awaited[level] = node->tower()[level];
      }
      require_sound(awaited[0].next == nullptr || node->key < awaited[0].next->key, "keys are out of order");
      visit(node->key, node->value);
    }
    for (const Link& link : awaited) require_sound(link.next == nullptr, "a level has a stray node");
  }

 private:
  static constexpr unsigned max_height = 16;

  struct Node;
  struct Link {
    Node* next = nullptr;
  };

  /// Its tower follows it, so that a search finds the key and the links side by side.
  struct Node {
    Value value;
    std::uint64_t key;

    Link* tower() { return reinterpret_cast<Link*>(this + 1); }
  };

  /// Drawn from the key, so that every system builds the same list.
  static unsigned height_of(std::uint64_t key) {
    return std::min(max_height, 1 + static_cast<unsigned>(std::countr_zero(scramble(key))) / 2);
  }

  /// The key's node. If there is none, `before` gets the last tower ahead of the key on each level.
  template <class Tower>
  static Node* search(std::uint64_t key, Tower* tower, std::array<Tower*, max_height>& before) {
    for (unsigned level = max_height; level-- > 0;) {
      for (Node* next = tower[level].next; next != nullptr && next->key <= key; next = tower[level].next) {
        if (next->key == key) return next;
        tower = next->tower();
      }
      before[level] = tower;
    }
    return nullptr;
  }

  std::array<Link, max_height> head_{};
};

}  // namespace perdure::bench
