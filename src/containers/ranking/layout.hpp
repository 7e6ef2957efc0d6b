#pragma once

// A priority queue: a node for each key, a hash map that finds it, and a four-way heap that orders it.
// docs/format.md describes them.
//
// Invariants, between calls:
//  1. `order[node.position]` is that node, and `index` leads from its key to it.
//  2. No node goes before its parent, which is at `(position - 1) / 4`.

#include <perdure/detail/ranking.hpp>
#include <perdure/hash_map.hpp>
#include <perdure/vector.hpp>

#include <cstdint>
#include <string_view>

#include "heap/container_list.hpp"

namespace perdure::ranking {

using detail::Offset;
using Entry = detail::Ranking::Entry;

/// Half the levels of a binary heap, and so half the lines to declare.
inline constexpr std::uint64_t fan_out = 4;

/// Followed by the priority, and then the key.
struct Node {
  std::uint64_t position;
  std::uint32_t key_bytes;
  std::uint32_t priority_bytes;

  [[nodiscard]] std::uint64_t stored_bytes() const { return sizeof(Node) + priority_bytes + key_bytes; }
  [[nodiscard]] char* priority() { return reinterpret_cast<char*>(this + 1); }
  [[nodiscard]] Entry entry() const {
    const char* const start = reinterpret_cast<const char*>(this + 1);
    return {{start + priority_bytes, key_bytes}, start};
  }
};
static_assert(sizeof(Node) == detail::Ranking::priority_alignment);

struct Header {
  static constexpr detail::ContainerType type = detail::ContainerType::priority_queue;
  static constexpr std::uint32_t layout_version = 1;
  static constexpr std::string_view noun = "priority queue";

  detail::ContainerLink link;
  std::uint32_t key_bytes;  ///< 0 if keys differ in length.
  std::uint32_t priority_bytes;
  HashMap index;
  Vector<Offset> order;

  /// The node of `key`, or 0.
  [[nodiscard]] Offset find(std::string_view key) const {
    Offset node = 0;
    index.read(key, [&](std::string_view value) {
      if (value.size() == sizeof node) node = load_unaligned<Offset>(value.data());
    });
    return node;
  }
};

}  // namespace perdure::ranking
