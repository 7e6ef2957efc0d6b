#pragma once

#include <perdure/replica/graph.hpp>

#include "replica/services/fields.hpp"

namespace perdure::replica::services {

enum class GraphOperation : char {
  add_vertex = 'V',
  erase_vertex = 'X',
  add_edge = 'A',
  erase_edge = 'E',
  has_vertex = 'v',
  has_edge = 'e',
  out_degree = 'o',
  in_degree = 'i',
  successors = 'f',
  predecessors = 'b',
  size = 's',
};

struct GraphRequest {
  GraphOperation operation;
  Graph::Vertex vertex = 0;
  /// Where an edge ends, or where a page starts.
  Graph::Vertex other = 0;
  std::uint64_t limit = 0;

  /// Each throws `Error` for a request that is malformed or past a limit. For the view, see `pack`.
  static GraphRequest decode(std::string_view bytes);
  [[nodiscard]] std::string_view encode() const;
};

}  // namespace perdure::replica::services
