#include "replica/services/graph_request.hpp"

namespace perdure::replica::services {
namespace {

/// How many of `vertex`, `other` and `limit` the request carries.
std::size_t word_count(GraphOperation operation) {
  using enum GraphOperation;
  switch (operation) {
    case size:
      return 0;
    case add_vertex:
    case erase_vertex:
    case has_vertex:
    case out_degree:
    case in_degree:
      return 1;
    case add_edge:
    case erase_edge:
    case has_edge:
      return 2;
    case successors:
    case predecessors:
      return 3;
  }
  refuse_operation(GraphService::service_name, "request", operation);
}

void check_limits(const GraphRequest& request) {
  if (request.operation == GraphOperation::successors || request.operation == GraphOperation::predecessors)
    check_count("neighbours", request.limit, GraphService::max_page_vertices);
}

GraphRequest take_graph_request(GraphOperation operation, Decoder& fields) {
  const std::size_t words = word_count(operation);
  return {operation, words > 0 ? fields.word() : 0, words > 1 ? fields.word() : 0,
          words > 2 ? fields.word() : 0};
}

}  // namespace

GraphRequest GraphRequest::decode(std::string_view bytes) {
  const GraphRequest request =
      unpack_request<GraphOperation>(GraphService::service_name, bytes, take_graph_request);
  check_limits(request);
  return request;
}

std::string_view GraphRequest::encode() const {
  check_limits(*this);
  return pack(operation, vertex, other, limit)
      .substr(0, sizeof operation + word_count(operation) * word_bytes);
}

}  // namespace perdure::replica::services
