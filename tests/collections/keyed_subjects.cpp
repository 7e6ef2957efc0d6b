// The adapters of maps, priority queues and graphs.

#include <gtest/gtest.h>
#include <perdure/graph.hpp>
#include <perdure/hash_map.hpp>
#include <perdure/map.hpp>
#include <perdure/priority_queue.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "collections/subject.hpp"

namespace perdure::testing {
namespace {

/// Some share a long prefix, which makes layers in a `Map`.
std::string some_key(Dice& dice, std::size_t count) {
  const std::size_t number = dice.below(count);
  return (number % 3 == 0 ? "a prefix that keys share " : "") + std::to_string(number);
}

template <class AnyMap>
struct Pairs {
  using Container = AnyMap;
  using Model = std::map<std::string, std::string>;

  static Model read(const Container& map) {
    Model model;
    const auto add = [&](std::string_view key, std::string_view value) {
      return model.emplace(key, value).second;
    };
    if constexpr (std::is_same_v<AnyMap, Map>) {
      map.scan("", add);
    } else {
      map.for_each(add);
    }
    EXPECT_EQ(map.size(), model.size());
    return model;
  }

  static void change(Heap& /*heap*/, Container& map, Model& model, Dice& dice) {
    const std::string key = some_key(dice, 150);
    if (dice.below(3) == 0) {
      const bool existed = map.erase(key);
      EXPECT_EQ(existed, model.erase(key) != 0);
      return;
    }
    const std::string value = dice.text();
    const bool is_new = map.put(key, value);
    EXPECT_EQ(is_new, model.insert_or_assign(key, value).second);
  }
};

struct Votes {
  using Container = PriorityQueue<String, int>;
  using Model = std::map<std::string, int>;

  /// Of equal priorities, this finds the least key.
  static Model::const_iterator top_of(const Model& model) {
    return std::ranges::max_element(model, {}, &Model::value_type::second);
  }

  static Model read(const Container& queue) {
    const std::vector<Container::value_type> ranked = queue.top(queue.size());
    EXPECT_TRUE(std::ranges::is_sorted(ranked, {},
                                       [](const auto& each) { return std::pair(-each.priority, each.key); }));
    Model model;
    for (const auto& [key, priority] : ranked) {
      EXPECT_EQ(queue.get(key), priority);
      model.emplace(key, priority);
    }
    EXPECT_EQ(queue.size(), model.size());
    return model;
  }

  static void change(Heap& /*heap*/, Container& queue, Model& model, Dice& dice) {
    const std::string key = some_key(dice, 100);
    const int priority = static_cast<int>(dice.below(40)) - 20;
    const bool is_present = model.contains(key);
    const std::size_t way = dice.below(model.empty() ? 6 : 10);
    if (way < 4) {
      EXPECT_NE(queue.push(key, priority), is_present);
      model[key] = priority;
    } else if (way < 6) {
      const int sum = queue.add(key, priority);
      EXPECT_EQ(sum, model[key] += priority);
    } else if (way == 6) {
      EXPECT_EQ(queue.update(key, priority), is_present);
      if (is_present) model[key] = priority;
    } else if (way == 7) {
      EXPECT_TRUE(queue.try_pop() == Container::value_type({top_of(model)->first, top_of(model)->second}));
      model.erase(top_of(model));
    } else if (dice.below(100) != 0) {
      EXPECT_EQ(queue.erase(key), is_present);
      model.erase(key);
    } else {
      queue.clear();
      model.clear();
    }
  }
};

struct Follows {
  using Container = Graph;
  using Edge = std::pair<Graph::Vertex, Graph::Vertex>;
  struct Model {
    std::set<Graph::Vertex> vertices;
    std::set<Edge> edges;
    bool operator==(const Model&) const = default;
  };

  static Model read(const Container& graph) {
    Model model;
    std::set<Edge> backward;
    for (const Graph::Vertex vertex : graph.vertices()) {
      model.vertices.insert(vertex);
      for (const Graph::Vertex to : graph.successors(vertex)) model.edges.emplace(vertex, to);
      for (const Graph::Vertex from : graph.predecessors(vertex)) backward.emplace(from, vertex);
    }
    EXPECT_TRUE(backward == model.edges);
    EXPECT_EQ(graph.edge_count(), model.edges.size());
    return model;
  }

  static void link(Graph& graph, Model& model, Edge edge) {
    const bool is_new = graph.add_edge(edge.first, edge.second);
    EXPECT_EQ(is_new, model.edges.insert(edge).second);
    model.vertices.insert({edge.first, edge.second});
  }

  static void unlink(Graph& graph, Model& model, Edge edge) {
    const bool existed = graph.erase_edge(edge.first, edge.second);
    EXPECT_EQ(existed, model.edges.erase(edge) != 0);
  }

  /// Many edges of vertex 0 at once, so that its list splits and joins.
  static void change_hub(Heap& heap, Graph& graph, Model& model, Dice& dice) {
    const Section section = heap.write();
    const bool adds = dice.below(2) == 0;
    const Graph::Vertex first = dice.below(60);
    for (Graph::Vertex to = first; to < first + 135; ++to) (adds ? link : unlink)(graph, model, {0, to});
  }

  static void change(Heap& heap, Container& graph, Model& model, Dice& dice) {
    const Edge edge(dice.below(10), dice.below(dice.below(2) == 0 ? 10 : 300));
    const std::size_t way = dice.below(24);
    if (way < 13) return link(graph, model, edge);
    if (way < 20) return unlink(graph, model, edge);
    if (way == 20) return change_hub(heap, graph, model, dice);
    const Graph::Vertex vertex = edge.second;
    if (way == 21) {
      const bool is_new = graph.add_vertex(vertex);
      EXPECT_EQ(is_new, model.vertices.insert(vertex).second);
      return;
    }
    const bool existed = graph.erase_vertex(vertex);
    EXPECT_EQ(existed, model.vertices.erase(vertex) != 0);
    std::erase_if(model.edges, [&](Edge each) { return each.first == vertex || each.second == vertex; });
  }
};

}  // namespace

std::vector<SubjectKind> keyed_subjects() {
  return {{"Map", make_subject<Pairs<Map>>},
          {"HashMap", make_subject<Pairs<HashMap>>},
          {"PriorityQueue", make_subject<Votes>},
          {"Graph", make_subject<Follows>}};
}

}  // namespace perdure::testing
