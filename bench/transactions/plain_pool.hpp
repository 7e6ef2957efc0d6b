#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include "base/mapping.hpp"
#include "harness/system.hpp"

namespace perdure::bench {

/// Prefaulted memory with no transactions and no durability, and the interface of `HeapPool`. It shows what a
/// structure itself costs, and so the best ratio that any library could reach.
class PlainPool {
 public:
  PlainPool(std::uint64_t size_bytes, bool has_huge_pages) : memory_(size_bytes) {
    prefer_huge_pages(memory_.bytes(), has_huge_pages);
    populate_pages(memory_.bytes());
  }

  template <class Body>
  auto transact(Body body) {
    return body(*this);
  }

  static void declare(void* /*start*/, std::size_t /*size_bytes*/) {}

  void* allocate(std::size_t size_bytes) {
    const std::uint64_t start = align_up(used_bytes_, size_bytes % line_bytes == 0 ? line_bytes : 16);
    used_bytes_ = start + size_bytes;
    if (used_bytes_ > memory_.bytes().size()) throw std::bad_alloc();
    return memory_.data() + start;
  }

  void set_root(void* object) { root_ = object; }
  void* root() { return root_; }
  static void start_run() {}
  static void finish_run(TurnResult& /*result*/) {}

 private:
  Mapping memory_;
  std::uint64_t used_bytes_ = 0;
  void* root_ = nullptr;
};

}  // namespace perdure::bench
