#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "containers/graph/layout.hpp"
#include "heap/core.hpp"

namespace perdure::graph {

/// One call's access to a graph.
class Reader {
 public:
  Reader(detail::HeapCore& core, Header& header) : core_(core), header_(header) {}
  explicit Reader(const ptr<Header>& object);

  [[nodiscard]] detail::HeapCore& core() const { return core_; }
  [[nodiscard]] Header& header() const { return header_; }

  [[nodiscard]] std::optional<Lists> find(Vertex vertex) const;
  /// Empty if there is no such vertex.
  [[nodiscard]] List list_of(Vertex vertex, Side side) const { return find(vertex).value_or(Lists{})[side]; }

  [[nodiscard]] Run& run(Offset offset) const;

  /// Where a vertex is in a list that is not empty, or where it belongs.
  struct Place {
    std::uint32_t run_index;
    Offset run;
    std::uint32_t index;
    bool is_present;
  };
  [[nodiscard]] Place locate(const List& list, Vertex vertex) const;
  [[nodiscard]] bool contains(const List& list, Vertex vertex) const {
    return list.size != 0 && locate(list, vertex).is_present;
  }

  [[nodiscard]] Graph::Neighbors view(const List& list) const;

  /// Appends the blocks of both lists, loaded.
  void list_blocks(const Lists& lists, std::vector<Offset>& blocks) const;
  /// Those of every vertex.
  [[nodiscard]] std::vector<Offset> list_blocks() const;

 private:
  detail::HeapCore& core_;
  Header& header_;
};

}  // namespace perdure::graph
