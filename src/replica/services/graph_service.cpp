// Requests that commute may meet in one shard, so each takes the shard's lock. It never holds two. That is
// enough, since the footprints keep all others away from its vertices until it ends.

#include <perdure/replica/graph.hpp>

#include <algorithm>
#include <mutex>
#include <span>

#include "replica/services/graph_request.hpp"
#include "replica/services/shards.hpp"

namespace perdure::replica {

using services::GraphOperation;
using services::GraphRequest;
using services::number_text;
using services::pack;

namespace {

/// Adds up what `count` finds in each of these shards.
template <class Shards, class Count>
std::uint64_t sum_over(Shards&& shards, Count count) {
  std::uint64_t sum = 0;
  for (auto& shard : shards) {
    const std::shared_lock lock(shard.lock);
    sum += count(std::as_const(*shard.edges));
  }
  return sum;
}

template <class Shards>
void append_neighbor_page(Shards&& shards, Graph::Neighbors (Graph::*side)(Graph::Vertex) const,
                          const GraphRequest& asked, std::string& reply) {
  // One more than the limit tells where the next page starts.
  const std::size_t wanted = asked.limit + 1;
  std::vector<Graph::Vertex> found;
  for (auto& shard : shards) {
    const std::shared_lock lock(shard.lock);
    std::vector<Graph::Vertex> taken;
    for (const Graph::Vertex neighbor : (shard.edges->*side)(asked.vertex)) {
      if (neighbor < asked.other) continue;
      taken.push_back(neighbor);
      if (taken.size() == wanted) break;
    }
    std::vector<Graph::Vertex> merged(found.size() + taken.size());
    std::ranges::merge(found, taken, merged.begin());
    found = std::move(merged);
    if (found.size() > wanted) found.resize(wanted);
  }
  std::optional<Graph::Vertex> next;
  if (found.size() == wanted) {
    next = found.back();
    found.pop_back();
  }
  reply += pack(next);
  reply += chars_of(std::as_bytes(std::span(found)));
}

}  // namespace

void GraphService::open(Heap& heap) {
  vertices_ = &heap.root<HashMap>("graph.vertices");
  for (std::size_t index = 0; index < shards_.size(); ++index)
    shards_[index].edges = &heap.root<Graph>(format_text("graph.edges.{}", index));
}

GraphService::Shard& GraphService::shard_of(Vertex from) {
  return shards_[services::shard_index(from, shards_.size())];
}

bool GraphService::add_vertex(Vertex vertex) {
  return vertices_->compare_and_swap(number_text(vertex), std::nullopt, "");
}

bool GraphService::erase_vertex(Vertex vertex) {
  if (!vertices_->erase(number_text(vertex))) return false;
  for (Shard& shard : shards_) {
    const std::scoped_lock lock(shard.lock);
    shard.edges->erase_vertex(vertex);
  }
  return true;
}

bool GraphService::add_edge(Vertex from, Vertex to) {
  add_vertex(from);
  add_vertex(to);
  Shard& shard = shard_of(from);
  const std::scoped_lock lock(shard.lock);
  return shard.edges->add_edge(from, to);
}

bool GraphService::erase_edge(Vertex from, Vertex to) {
  Shard& shard = shard_of(from);
  const std::scoped_lock lock(shard.lock);
  return shard.edges->erase_edge(from, to);
}

void GraphService::update(const Request& request, std::string& reply) {
  const GraphRequest asked = GraphRequest::decode(request.bytes);
  bool has_changed = false;
  switch (asked.operation) {
    case GraphOperation::add_vertex:
      has_changed = add_vertex(asked.vertex);
      break;
    case GraphOperation::erase_vertex:
      has_changed = erase_vertex(asked.vertex);
      break;
    case GraphOperation::add_edge:
      has_changed = add_edge(asked.vertex, asked.other);
      break;
    case GraphOperation::erase_edge:
      has_changed = erase_edge(asked.vertex, asked.other);
      break;
    default:
      services::refuse_operation(service_name, "update", asked.operation);
  }
  reply += pack(std::uint64_t{has_changed});
}

void GraphService::read(const Request& request, std::string& reply) {
  const GraphRequest asked = GraphRequest::decode(request.bytes);
  const std::span home(&shard_of(asked.vertex), 1);
  switch (asked.operation) {
    case GraphOperation::has_vertex:
      reply += pack(std::uint64_t{vertices_->contains(number_text(asked.vertex))});
      break;
    case GraphOperation::has_edge:
      reply +=
          pack(sum_over(home, [&](const Graph& edges) { return edges.has_edge(asked.vertex, asked.other); }));
      break;
    case GraphOperation::out_degree:
      reply += pack(sum_over(home, [&](const Graph& edges) { return edges.out_degree(asked.vertex); }));
      break;
    case GraphOperation::in_degree:
      reply += pack(sum_over(shards_, [&](const Graph& edges) { return edges.in_degree(asked.vertex); }));
      break;
    case GraphOperation::successors:
      append_neighbor_page(home, &Graph::successors, asked, reply);
      break;
    case GraphOperation::predecessors:
      append_neighbor_page(std::span(shards_.data(), shards_.size()), &Graph::predecessors, asked, reply);
      break;
    case GraphOperation::size:
      reply +=
          pack(vertices_->size(), sum_over(shards_, [](const Graph& edges) { return edges.edge_count(); }));
      break;
    default:
      services::refuse_operation(service_name, "read", asked.operation);
  }
}

void GraphService::footprint(std::string_view request, Footprint& keys) const {
  const GraphRequest asked = GraphRequest::decode(request);
  switch (asked.operation) {
    case GraphOperation::add_edge:
    case GraphOperation::erase_edge:
      keys.changes(asked.vertex);
      keys.changes(asked.other);
      break;
    case GraphOperation::add_vertex:
      keys.changes(asked.vertex);
      break;
    // Whatever changes an edge changes both its vertices, so one of them is enough to read.
    case GraphOperation::has_edge:
    case GraphOperation::has_vertex:
    case GraphOperation::out_degree:
    case GraphOperation::in_degree:
    case GraphOperation::successors:
    case GraphOperation::predecessors:
      keys.reads(asked.vertex);
      break;
    case GraphOperation::erase_vertex:
    case GraphOperation::size:
      keys.everything();
      break;
  }
}

void GraphService::digest(Digest& contents) {
  vertices_->for_each([&](std::string_view vertex, std::string_view /*value*/) {
    contents.add({vertex});
    return true;
  });
  for (const Shard& shard : shards_) {
    shard.edges->for_each_vertex([&](Vertex from) {
      for (const Vertex to : shard.edges->successors(from))
        contents.add({number_text(from), number_text(to)});
      return true;
    });
  }
}

}  // namespace perdure::replica
