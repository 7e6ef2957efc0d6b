#pragma once

#include <cstdint>
#include <mutex>

#include "heap/thread_state.hpp"

namespace perdure::detail {

enum class ContainerType : std::uint32_t { map = 1, hash_map = 2 };

/// The start of each container's first block. The list lets `verify` find containers that lie inside
/// the program's own structures.
struct ContainerLink {
  ContainerType type;
  std::uint32_t version;  ///< Of the container's own layout.
  Offset next;
  Offset previous;
};

/// Callers are in a section.
class ContainerList {
 public:
  explicit ContainerList(HeapCore& core) : core_(core) {}

  /// For a new block that starts with a `ContainerLink`.
  void add(ThreadState& thread, Offset container);
  void remove(ThreadState& thread, Offset container);

 private:
  HeapCore& core_;
  std::mutex mutex_;
};

}  // namespace perdure::detail
