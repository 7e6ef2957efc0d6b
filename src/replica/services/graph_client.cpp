#include <perdure/replica/graph.hpp>

#include "replica/services/graph_request.hpp"

namespace perdure::replica {

using services::GraphOperation;
using services::GraphRequest;
using services::reply_fields;

namespace {

std::string_view graph_request(GraphOperation operation, Graph::Vertex vertex = 0, Graph::Vertex other = 0,
                               std::uint64_t limit = 0) {
  return GraphRequest{operation, vertex, other, limit}.encode();
}

std::uint64_t graph_number(std::string_view reply) { return reply_fields(reply).word(); }

NeighborPage neighbor_page(std::string_view reply) {
  Decoder fields = reply_fields(reply);
  NeighborPage page;
  page.next = services::take_optional_word(fields);
  page.vertices.reserve(fields.rest().size() / word_bytes);
  while (!fields.is_at_end()) page.vertices.push_back(fields.word());
  return page;
}

}  // namespace

GraphClient::GraphClient(ClientOptions options) : Proxy(GraphService::service_name, std::move(options)) {}

bool GraphClient::add_vertex(Vertex vertex) {
  return graph_number(client().update(graph_request(GraphOperation::add_vertex, vertex))) != 0;
}

bool GraphClient::add_edge(Vertex from, Vertex to) {
  return graph_number(client().update(graph_request(GraphOperation::add_edge, from, to))) != 0;
}

bool GraphClient::erase_edge(Vertex from, Vertex to) {
  return graph_number(client().update(graph_request(GraphOperation::erase_edge, from, to))) != 0;
}

bool GraphClient::erase_vertex(Vertex vertex) {
  return graph_number(client().update(graph_request(GraphOperation::erase_vertex, vertex))) != 0;
}

bool GraphClient::has_vertex(Vertex vertex) {
  return graph_number(client().read(graph_request(GraphOperation::has_vertex, vertex))) != 0;
}

bool GraphClient::has_edge(Vertex from, Vertex to) {
  return graph_number(client().read(graph_request(GraphOperation::has_edge, from, to))) != 0;
}

std::uint64_t GraphClient::out_degree(Vertex vertex) {
  return graph_number(client().read(graph_request(GraphOperation::out_degree, vertex)));
}

std::uint64_t GraphClient::in_degree(Vertex vertex) {
  return graph_number(client().read(graph_request(GraphOperation::in_degree, vertex)));
}

NeighborPage GraphClient::successors(Vertex vertex, Vertex first, std::size_t limit) {
  return neighbor_page(client().read(graph_request(GraphOperation::successors, vertex, first, limit)));
}

NeighborPage GraphClient::predecessors(Vertex vertex, Vertex first, std::size_t limit) {
  return neighbor_page(client().read(graph_request(GraphOperation::predecessors, vertex, first, limit)));
}

GraphSize GraphClient::size() {
  const std::string reply = client().read(graph_request(GraphOperation::size));
  Decoder fields = reply_fields(reply);
  return {fields.word(), fields.word()};
}

void GraphClient::send_add_vertex(Vertex vertex) {
  client().send_update(graph_request(GraphOperation::add_vertex, vertex));
}

void GraphClient::send_add_edge(Vertex from, Vertex to) {
  client().send_update(graph_request(GraphOperation::add_edge, from, to));
}

void GraphClient::send_erase_edge(Vertex from, Vertex to) {
  client().send_update(graph_request(GraphOperation::erase_edge, from, to));
}

void GraphClient::send_erase_vertex(Vertex vertex) {
  client().send_update(graph_request(GraphOperation::erase_vertex, vertex));
}

void GraphClient::send_has_vertex(Vertex vertex) {
  client().send_read(graph_request(GraphOperation::has_vertex, vertex));
}

void GraphClient::send_has_edge(Vertex from, Vertex to) {
  client().send_read(graph_request(GraphOperation::has_edge, from, to));
}

void GraphClient::send_out_degree(Vertex vertex) {
  client().send_read(graph_request(GraphOperation::out_degree, vertex));
}

void GraphClient::send_in_degree(Vertex vertex) {
  client().send_read(graph_request(GraphOperation::in_degree, vertex));
}

std::uint64_t GraphClient::receive() { return graph_number(client().receive()); }

}  // namespace perdure::replica
