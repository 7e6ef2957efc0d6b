#pragma once

// A graph: a hash map from each vertex to its two adjacency lists. docs/format.md describes it.
//
// Invariants, between calls:
//  1. B is among A's successors exactly if A is among B's predecessors, and then both are in the map.
//  2. A list ascends, and no run in it is empty. A directory has at least two runs, each of full capacity.

#include <perdure/graph.hpp>
#include <perdure/hash_map.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "heap/container_list.hpp"

namespace perdure::graph {

using detail::Offset;
using Vertex = Graph::Vertex;

/// Followed by its items: vertices, or in a directory the offsets of runs.
struct Run {
  /// 1 KiB, which bounds what one change declares, however many neighbours a vertex has.
  static constexpr std::uint32_t max_vertices = 127;

  std::uint32_t count;
  std::uint32_t capacity;

  static constexpr std::uint64_t bytes_for(std::uint64_t capacity) {
    return sizeof(Run) + capacity * word_bytes;
  }
  [[nodiscard]] std::uint64_t* data() { return reinterpret_cast<std::uint64_t*>(this + 1); }
  [[nodiscard]] std::span<const std::uint64_t> items() const {
    return {reinterpret_cast<const std::uint64_t*>(this + 1), count};
  }
};

struct List {
  std::uint64_t size;
  /// 0, a run's offset, or a directory's offset plus 1.
  std::uint64_t root;

  [[nodiscard]] bool has_directory() const { return root % 2 != 0; }
  [[nodiscard]] Offset block() const { return root - root % 2; }
};

enum Side : std::uint8_t { outgoing, incoming };
constexpr Side opposite(Side side) { return side == outgoing ? incoming : outgoing; }

/// A vertex's value in the map, by `Side`.
using Lists = std::array<List, 2>;

template <class T>
std::string_view as_text(const T& object) {
  return {reinterpret_cast<const char*>(&object), sizeof object};
}

struct Header {
  static constexpr detail::ContainerType type = detail::ContainerType::graph;
  static constexpr std::uint32_t layout_version = 1;
  static constexpr std::string_view noun = "graph";

  detail::ContainerLink link;
  std::uint64_t edge_count;
  HashMap vertices;
};

}  // namespace perdure::graph
