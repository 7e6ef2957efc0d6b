#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include "medium/lines.hpp"

namespace perdure::cli::probe {

/// How the study's structures make their changes durable. With no `lines` they do not: that is the baseline.
struct Barrier {
  Lines* lines = nullptr;

  template <class T>
  void write_back(std::span<T> objects) const {
    if (lines != nullptr) lines->write_back(std::as_bytes(objects));
  }

  void fence() const {
    if (lines != nullptr) lines->fence();
  }

  template <class T>
  void persist(const T& object) const {
    write_back(std::span(&object, 1));
    fence();
  }

  /// One durable store.
  template <class T>
  void set(T& field, const std::type_identity_t<T>& value) const {
    field = value;
    persist(field);
  }
};

/// Zeroed memory as an array of plain structs.
template <class T>
std::span<T> array_in(MutableBytes memory) {
  return {reinterpret_cast<T*>(memory.data()), memory.size() / sizeof(T)};
}

/// A structure's roots in the first line of some memory, and its nodes in the rest. Which nodes are free is
/// not durable, since a recovery could find that out.
template <class Roots, class Node>
class NodePool {
  static_assert(sizeof(Roots) <= line_bytes && sizeof(Node) == line_bytes);

 public:
  explicit NodePool(MutableBytes memory)
      : roots_(array_in<Roots>(memory).data()), fresh_(array_in<Node>(memory).subspan(1)) {}

  [[nodiscard]] Roots& roots() const { return *roots_; }
  [[nodiscard]] bool is_exhausted() const { return freed_.empty() && fresh_.empty(); }

  Node* take() {
    Node* const node = freed_.empty() ? fresh_.data() : freed_.back();
    if (freed_.empty()) {
      fresh_ = fresh_.subspan(1);
    } else {
      freed_.pop_back();
    }
    return node;
  }

  void give_back(Node* node) { freed_.push_back(node); }

 private:
  Roots* roots_;
  std::span<Node> fresh_;
  std::vector<Node*> freed_;
};

}  // namespace perdure::cli::probe
