#include "cli/probe/study/red_black_tree.hpp"

namespace perdure::cli::probe {
namespace {

using TreeNode = RedBlackTree::Node;

bool is_red(const TreeNode* node) { return node != nullptr && node->is_red; }

/// Which child of its parent `node` is.
std::size_t side_of(const TreeNode* node) { return node->parent->children[1] == node ? 1 : 0; }

void paint(TreeNode* node, bool red, Barrier barrier) {
  if (node->is_red != red) barrier.set(node->is_red, red);
}

}  // namespace

TreeNode* RedBlackTree::find(std::uint64_t key) const {
  Node* node = top();
  while (node != nullptr && node->key != key) node = node->children[key > node->key ? 1 : 0];
  return node;
}

void RedBlackTree::replace(const Node* old, Node* fresh, Barrier barrier) {
  barrier.set(old->parent == nullptr ? pool_.roots().top : old->parent->children[side_of(old)], fresh);
  if (fresh != nullptr) barrier.set(fresh->parent, old->parent);
}

// A rotation: `node` takes its parent's place.
void RedBlackTree::raise(Node* node, Barrier barrier) {
  Node* const parent = node->parent;
  const std::size_t side = side_of(node);
  Node* const inner = node->children[1 - side];
  replace(parent, node, barrier);
  barrier.set(node->children[1 - side], parent);
  parent->parent = node;
  parent->children[side] = inner;
  barrier.persist(*parent);
  if (inner != nullptr) barrier.set(inner->parent, parent);
}

bool RedBlackTree::insert(std::uint64_t key, Barrier barrier) {
  if (pool_.is_exhausted()) return false;
  Node* parent = nullptr;
  Node** link = &pool_.roots().top;
  while (*link != nullptr) {
    parent = *link;
    link = &parent->children[key > parent->key ? 1 : 0];
  }
  Node* const node = pool_.take();
  barrier.set(*node, {key, {}, parent, true});
  barrier.set(*link, node);
  mend_double_red(node, barrier);
  return true;
}

void RedBlackTree::mend_double_red(Node* node, Barrier barrier) {
  while (is_red(node->parent)) {
    Node* parent = node->parent;
    Node* const grandparent = parent->parent;
    Node* const uncle = grandparent->children[1 - side_of(parent)];
    paint(grandparent, true, barrier);
    if (is_red(uncle)) {
      paint(parent, false, barrier);
      paint(uncle, false, barrier);
      node = grandparent;
      continue;
    }
    if (side_of(node) != side_of(parent)) {
      raise(node, barrier);
      parent = node;
    }
    paint(parent, false, barrier);
    raise(parent, barrier);
    return;
  }
  if (node->parent == nullptr) paint(node, false, barrier);
}

bool RedBlackTree::erase(std::uint64_t key, Barrier barrier) {
  Node* const found = find(key);
  if (found == nullptr) return false;
  Node* leaving = found;
  if (found->children[0] != nullptr && found->children[1] != nullptr) {
    leaving = found->children[1];
    while (leaving->children[0] != nullptr) leaving = leaving->children[0];
    barrier.set(found->key, leaving->key);
  }
  Node* const child = leaving->children[leaving->children[0] == nullptr ? 1 : 0];
  const std::size_t side = leaving->parent == nullptr ? 0 : side_of(leaving);
  replace(leaving, child, barrier);
  if (child != nullptr) {
    paint(child, false, barrier);
  } else if (!leaving->is_red) {
    mend_missing_black(leaving->parent, side, barrier);
  }
  pool_.give_back(leaving);
  return true;
}

// The paths through one side of `parent` have one black node too few.
void RedBlackTree::mend_missing_black(Node* parent, std::size_t side, Barrier barrier) {
  while (parent != nullptr) {
    Node* sibling = parent->children[1 - side];
    if (sibling->is_red) {
      paint(sibling, false, barrier);
      paint(parent, true, barrier);
      raise(sibling, barrier);
      continue;
    }
    if (!is_red(sibling->children[1 - side]) && is_red(sibling->children[side])) {
      paint(sibling, true, barrier);
      sibling = sibling->children[side];
      raise(sibling, barrier);
    }
    if (is_red(sibling->children[1 - side])) {
      paint(sibling->children[1 - side], false, barrier);
      paint(sibling, parent->is_red, barrier);
      paint(parent, false, barrier);
      return raise(sibling, barrier);
    }
    paint(sibling, true, barrier);
    if (parent->is_red) return paint(parent, false, barrier);
    if (parent->parent != nullptr) side = side_of(parent);
    parent = parent->parent;
  }
}

}  // namespace perdure::cli::probe
