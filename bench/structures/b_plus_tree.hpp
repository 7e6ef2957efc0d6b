#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "structures/access.hpp"

namespace perdure::bench {

/// Sorted nodes of four cache lines, with each value in a block of its own. A node keeps no count, so an
/// insert declares one range in each node that it changes: the slots that move.
template <class Value>
class BPlusTree {
 public:
  template <class Access>
  explicit BPlusTree(Access& access) : root_(create<Node>(access)) {}

  template <class Access>
  bool insert(Access& access, std::uint64_t key, const Value& value) {
    std::array<Place, max_height> path;
    if (search(key, path) != nullptr) return false;

    Slot slot{key, ::new (access.allocate(sizeof(Value))) Value(value)};
    for (std::size_t level = 0; level < height_; ++level) {
      Node* sibling = add(access, path[level], slot);
      if (sibling == nullptr) return true;
      slot = {sibling->slots[0].key, sibling};
    }
    Node* root = create<Node>(access, Slots{Slot{0, root_}, slot});
    access.declare(this, sizeof *this);
    root_ = root;
    ++height_;
    return true;
  }

  template <class Access>
  Value* find(Access& /*access*/, std::uint64_t key) const {
    std::array<Place, max_height> path;
    return search(key, path);
  }

  template <class Visit>
  void check(Visit visit) const {
    std::vector<const Node*> awaited(height_);
    const Node* leftmost = root_;
    for (std::size_t level = height_; level-- > 0;) {
      awaited[level] = leftmost;
      if (level > 0) leftmost = static_cast<const Node*>(leftmost->slots[0].target);
    }
    check_below(*root_, height_ - 1, 0, std::nullopt, awaited, visit);
    for (const Node* node : awaited) require_sound(node == nullptr, "a level has a stray node");
  }

 private:
  static constexpr std::size_t capacity = 15;
  static constexpr std::size_t half = (capacity + 1) / 2;
  /// Enough for 8^16 keys.
  static constexpr std::size_t max_height = 16;

  /// A key and its value, or a child and the lowest key that it may hold. Unused slots are null, and last.
  struct Slot {
    std::uint64_t key;
    void* target;
  };
  using Slots = std::array<Slot, capacity>;

  struct Node {
    Slots slots{};
    Node* next = nullptr;

    [[nodiscard]] std::size_t count(std::size_t at_least = 0) const {
      while (at_least < capacity && slots[at_least].target != nullptr) ++at_least;
      return at_least;
    }
  };

  /// Where a slot with the key would go.
  struct Place {
    Node* node;
    std::size_t index;
  };

  /// The key's value, or null. `path` gets its place on each level, the leaf's first.
  Value* search(std::uint64_t key, std::array<Place, max_height>& path) const {
    Node* node = root_;
    for (std::size_t level = height_ - 1;; --level) {
      const Slots& slots = node->slots;
      std::size_t index = 0;
      while (index < capacity && slots[index].target != nullptr && slots[index].key <= key) ++index;
      path[level] = {node, index};
      if (level == 0) {
        return index > 0 && slots[index - 1].key == key ? static_cast<Value*>(slots[index - 1].target)
                                                        : nullptr;
      }
      node = static_cast<Node*>(slots[index - 1].target);
    }
  }

  /// Returns the node's new right sibling if it had to split.
  template <class Access>
  static Node* add(Access& access, Place place, Slot slot) {
    const auto [node, index] = place;
    Slot* slots = node->slots.data();
    if (const std::size_t count = node->count(index); count < capacity) {
      access.declare(slots + index, (count + 1 - index) * sizeof(Slot));
      std::copy_backward(slots + index, slots + count, slots + count + 1);
      slots[index] = slot;
      return nullptr;
    }

    std::array<Slot, capacity + 1> all;
    std::copy(slots, slots + index, all.data());
    all[index] = slot;
    std::copy(slots + index, slots + capacity, all.data() + index + 1);
    Node* sibling = create<Node>(access, Slots{}, node->next);
    std::copy(all.begin() + half, all.end(), sibling->slots.begin());

    const std::size_t first = std::min(index, half);
    access.declare(slots + first, sizeof(Node) - first * sizeof(Slot));
    std::copy(all.begin() + first, all.begin() + half, slots + first);
    std::fill(slots + half, slots + capacity, Slot{});
    node->next = sibling;
    return sibling;
  }

  /// The node's keys must lie in [low, high). `awaited` has the node that comes next on each level.
  template <class Visit>
  void check_below(const Node& node, std::size_t level, std::uint64_t low, std::optional<std::uint64_t> high,
                   std::vector<const Node*>& awaited, Visit& visit) const {
    require_sound(std::exchange(awaited[level], node.next) == &node, "a level's chain misses a node");
    const std::size_t count = node.count();
    require_sound(&node == root_ || count >= half, "a node is less than half full");
    require_sound(level == 0 || node.slots[0].key == low, "a node disagrees with its parent");
    for (std::size_t index = 0; index < count; ++index) {
      const auto [key, target] = node.slots[index];
      const auto limit = index + 1 < count ? std::optional(node.slots[index + 1].key) : high;
      require_sound(low <= key && (!limit || key < *limit), "keys are out of order");
      if (level == 0) {
        visit(key, *static_cast<const Value*>(target));
      } else {
        check_below(*static_cast<const Node*>(target), level - 1, key, limit, awaited, visit);
      }
    }
  }

  Node* root_;
  std::size_t height_ = 1;
};

}  // namespace perdure::bench
