#pragma once

#include <perdure/export.h>
#include <perdure/graph.hpp>
#include <perdure/hash_map.hpp>
#include <perdure/replica/proxy.hpp>
#include <perdure/replica/service.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::replica {

/// A directed graph, with the rules of `Graph`. Requests that share no vertex commute, but erasing a vertex
/// runs alone, since it changes neighbours that the request does not name.
class PERDURE_API GraphService final : public Service {
 public:
  static constexpr std::string_view service_name = "graph";
  static constexpr std::size_t max_page_vertices = 100'000;

  [[nodiscard]] std::string_view name() const override { return service_name; }
  void open(Heap& heap) override;
  void update(const Request& request, std::string& reply) override;
  void read(const Request& request, std::string& reply) override;
  [[nodiscard]] Commuting commuting() const override { return Commuting::by_keys; }
  void footprint(std::string_view request, Footprint& keys) const override;
  void digest(Digest& contents) override;

 private:
  using Vertex = Graph::Vertex;

  /// A `Graph` takes one writer at a time, so edges are spread over several, by the vertex that they leave.
  struct Shard {
    Graph* edges = nullptr;
    std::shared_mutex lock;
  };

  Shard& shard_of(Vertex from);
  bool add_vertex(Vertex vertex);
  bool erase_vertex(Vertex vertex);
  bool add_edge(Vertex from, Vertex to);
  bool erase_edge(Vertex from, Vertex to);

  std::array<Shard, 8> shards_;
  /// A vertex may be in any number of shards, so only this says which exist.
  HashMap* vertices_ = nullptr;
};

struct GraphSize {
  std::uint64_t vertices = 0;
  std::uint64_t edges = 0;

  bool operator==(const GraphSize&) const = default;
};

struct NeighborPage {
  /// In ascending order.
  std::vector<Graph::Vertex> vertices;
  /// Where the next page starts, if there is one.
  std::optional<Graph::Vertex> next;
};

class PERDURE_API GraphClient : public Proxy {
 public:
  using Vertex = Graph::Vertex;

  explicit GraphClient(ClientOptions options);

  /// Each returns true if it changed the graph. An edge brings its vertices with it, and leaves them behind.
  bool add_vertex(Vertex vertex);
  bool add_edge(Vertex from, Vertex to);
  bool erase_edge(Vertex from, Vertex to);
  /// Also erases the edges from it and to it.
  bool erase_vertex(Vertex vertex);

  [[nodiscard]] bool has_vertex(Vertex vertex);
  [[nodiscard]] bool has_edge(Vertex from, Vertex to);
  [[nodiscard]] GraphSize size();

  /// A vertex that is not in the graph has no neighbours.
  [[nodiscard]] std::uint64_t out_degree(Vertex vertex);
  [[nodiscard]] std::uint64_t in_degree(Vertex vertex);
  /// Up to `limit` neighbours, from `first` upward. A page is a snapshot, but two pages are not one.
  [[nodiscard]] NeighborPage successors(Vertex vertex, Vertex first = 0, std::size_t limit = 1000);
  [[nodiscard]] NeighborPage predecessors(Vertex vertex, Vertex first = 0, std::size_t limit = 1000);

  void send_add_vertex(Vertex vertex);
  void send_add_edge(Vertex from, Vertex to);
  void send_erase_edge(Vertex from, Vertex to);
  void send_erase_vertex(Vertex vertex);
  void send_has_vertex(Vertex vertex);
  void send_has_edge(Vertex from, Vertex to);
  void send_out_degree(Vertex vertex);
  void send_in_degree(Vertex vertex);
  /// The reply to the oldest request: a degree, or 1 for true and 0 for false. Throws that request's failure.
  std::uint64_t receive();
};

}  // namespace perdure::replica
