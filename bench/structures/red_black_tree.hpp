#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "structures/access.hpp"

namespace perdure::bench {

/// Nodes have no parent pointers, so that a rotation changes only three of them. An insert declares one range
/// in each node that it changes. A value stays where it is until it is erased.
template <class Value>
class RedBlackTree {
 public:
  template <class Access>
  bool insert(Access& access, std::uint64_t key, const Value& value) {
    Path path;
    if (search(access, key, path) != nullptr) return false;
    attach(access, create<Node>(access, key, Links{}, value), path);
    return true;
  }

  template <class Access>
  Value* find(Access& access, std::uint64_t key) const {
    for (Node* node = load(access, root_); node != nullptr;) {
      const std::uint64_t here = load(access, node->key);
      if (here == key) return &node->value;
      node = child_of(access, node, here < key);
    }
    return nullptr;
  }

  template <class Access>
  bool erase(Access& access, std::uint64_t key) {
    Path path;
    Node* node = search(access, key, path);
    if (node == nullptr) return false;
    Links gone = load(access, node->links);
    if (gone.child[0] != nullptr && gone.child[1] != nullptr) gone = promote_successor(access, gone, path);
    Node* orphan = gone.child[gone.child[0] == nullptr];
    store(access, link_at(path, path.depth), orphan);
    if (orphan != nullptr) {
      paint(access, orphan, Colour::black);
    } else if (gone.colour == Colour::black) {
      restore_black_height(access, path);
    }
    access.deallocate(node);
    return true;
  }

  template <class Visit>
  void check(Visit visit) const {
    const Node* previous = nullptr;
    black_height(root_, Colour::red, previous, visit);
  }

 private:
  enum class Colour : std::uint64_t { black, red };

  struct Node;
  struct Links {
    std::array<Node*, 2> child{};
    Colour colour = Colour::red;
  };

  struct Node {
    std::uint64_t key;
    Links links;
    Value value;
  };

  struct Step {
    Node* node;
    bool side;
  };

  /// The ancestors of a place in the tree, from the root down. There is room for 2^47 keys.
  struct Path {
    std::array<Step, 96> steps;
    std::size_t depth = 0;

    void push(Node* node, bool side) { steps[depth++] = {node, side}; }
  };

  static Node* child_of(auto& access, Node* node, bool side) { return load(access, node->links.child[side]); }
  static Colour colour_of(auto& access, Node* node) {
    return node == nullptr ? Colour::black : load(access, node->links.colour);
  }
  static bool is_red(auto& access, Node* node) { return colour_of(access, node) == Colour::red; }
  static void paint(auto& access, Node* node, Colour colour) { store(access, node->links.colour, colour); }

  Node*& link_at(const Path& path, std::size_t depth) {
    return depth == 0 ? root_ : path.steps[depth - 1].node->links.child[path.steps[depth - 1].side];
  }

  Node* search(auto& access, std::uint64_t key, Path& path) const {
    for (Node* node = load(access, root_); node != nullptr;) {
      const std::uint64_t here = load(access, node->key);
      if (here == key) return node;
      path.push(node, here < key);
      node = child_of(access, node, here < key);
    }
    return nullptr;
  }

  /// Hangs `fresh` at the end of `path`, and rebalances. A node's links are stored once, when they are final.
  void attach(auto& access, Node* fresh, const Path& path) {
    if (path.depth == 0) {
      fresh->links.colour = Colour::black;
      return store(access, root_, fresh);
    }
    const auto put = [&](Node* node, const Links& links) {
      if (node != fresh) return store(access, node->links, links);
      node->links = links;
    };
    Node* node = fresh;
    Links low;
    for (std::size_t depth = path.depth; depth > 0; depth -= 2) {
      auto [parent, side] = path.steps[depth - 1];
      if (!is_red(access, parent)) {
        return node == fresh ? store(access, link_at(path, depth), fresh) : paint(access, node, Colour::red);
      }
      const auto [grandparent, outer] = path.steps[depth - 2];
      Links middle = load(access, parent->links);
      middle.child[side] = node;
      Links high = load(access, grandparent->links);
      high.colour = Colour::red;

      if (Node* uncle = high.child[!outer]; is_red(access, uncle)) {
        put(node, low);
        put(parent, {middle.child, Colour::black});
        paint(access, uncle, Colour::black);
        node = grandparent;
        low = high;
        continue;
      }
      if (side != outer) {
        middle.child[side] = std::exchange(low.child[outer], parent);
        std::swap(node, parent);
        std::swap(low, middle);
      }
      high.child[outer] = std::exchange(middle.child[!outer], grandparent);
      put(node, low);
      put(parent, {middle.child, Colour::black});
      put(grandparent, high);
      return store(access, link_at(path, depth - 2), parent);
    }
  }

  /// Moves the next node in order to the end of `path`, with `links`. Extends `path` to the place that it
  /// left, and returns the links that it had there.
  Links promote_successor(auto& access, const Links& links, Path& path) {
    const std::size_t depth = path.depth;
    path.push(nullptr, true);
    Node* successor = links.child[1];
    while (Node* left = child_of(access, successor, false)) path.push(std::exchange(successor, left), false);
    path.steps[depth].node = successor;
    const Links former = load(access, successor->links);
    store(access, successor->links, links);
    store(access, link_at(path, depth), successor);
    return former;
  }

  /// Moves the node at `link` down to `side`.
  static void rotate(auto& access, Node*& link, bool side) {
    Node* sinking = load(access, link);
    Node* rising = child_of(access, sinking, !side);
    store(access, sinking->links.child[!side], child_of(access, rising, side));
    store(access, rising->links.child[side], sinking);
    store(access, link, rising);
  }

  /// The subtree at the end of `path` is one black node short.
  void restore_black_height(auto& access, Path& path) {
    for (; path.depth > 0; --path.depth) {
      const auto [parent, side] = path.steps[path.depth - 1];
      Node* sibling = child_of(access, parent, !side);
      if (is_red(access, sibling)) {
        paint(access, sibling, Colour::black);
        paint(access, parent, Colour::red);
        rotate(access, link_at(path, path.depth - 1), side);
        path.steps[path.depth - 1].node = sibling;
        path.push(parent, side);
        sibling = child_of(access, parent, !side);
      }
      Node* outer = child_of(access, sibling, !side);
      if (!is_red(access, outer)) {
        Node* inner = child_of(access, sibling, side);
        if (!is_red(access, inner)) {
          paint(access, sibling, Colour::red);
          if (is_red(access, parent)) return paint(access, parent, Colour::black);
          continue;
        }
        rotate(access, parent->links.child[!side], !side);
        outer = std::exchange(sibling, inner);
      }
      paint(access, sibling, colour_of(access, parent));
      paint(access, parent, Colour::black);
      paint(access, outer, Colour::black);
      return rotate(access, link_at(path, path.depth - 1), side);
    }
  }

  static std::size_t black_height(const Node* node, Colour above, const Node*& previous, auto& visit) {
    if (node == nullptr) return 0;
    const auto& [child, colour] = node->links;
    require_sound(colour == Colour::black || above == Colour::black,
                  "a red node is the root, or under another");
    const std::size_t left = black_height(child[0], colour, previous, visit);
    require_sound(previous == nullptr || previous->key < node->key, "keys are out of order");
    previous = node;
    visit(node->key, node->value);
    require_sound(black_height(child[1], colour, previous, visit) == left, "black heights differ");
    return left + (colour == Colour::black ? 1 : 0);
  }

  Node* root_ = nullptr;
};

}  // namespace perdure::bench
