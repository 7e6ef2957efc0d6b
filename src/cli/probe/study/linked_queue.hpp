#pragma once

#include <cstdint>

#include "cli/probe/study/barrier.hpp"

namespace perdure::cli::probe {

/// Every change writes the same line of roots, and its last node too.
class LinkedQueue {
 public:
  explicit LinkedQueue(MutableBytes memory) : pool_(memory) {}

  /// False if there is no room.
  bool push(std::uint64_t value, Barrier barrier) {
    if (pool_.is_exhausted()) return false;
    Roots& ends = pool_.roots();
    Node* const node = pool_.take();
    barrier.set(*node, {value, nullptr});
    barrier.set(ends.head == nullptr ? ends.head : ends.tail->next, node);
    barrier.set(ends.tail, node);
    return true;
  }

  /// The queue must not be empty.
  std::uint64_t pop(Barrier barrier) {
    Node* const node = pool_.roots().head;
    barrier.set(pool_.roots().head, node->next);
    pool_.give_back(node);
    return node->value;
  }

 private:
  struct alignas(line_bytes) Node {
    std::uint64_t value;
    Node* next;
  };
  struct Roots {
    Node* head;
    Node* tail;
  };

  NodePool<Roots, Node> pool_;
};

}  // namespace perdure::cli::probe
