#pragma once

// The roots of containers.heap, and what they hold.

#include <perdure/perdure.hpp>

#include <cstdint>
#include <string>

namespace perdure::sample {

struct Tagged {  // NOLINT(bugprone-exception-escape): its moves may allocate
  String name;
  Vector<std::int16_t> tags;
  bool operator==(const Tagged&) const = default;
};

struct Containers {
  explicit Containers(Heap& heap)
      : tagged(heap.root<Vector<Tagged>>("vector")),
        text(heap.root<String>("string")),
        empty(heap.root<String>("empty")),
        queue(heap.root<Queue<std::uint64_t>>("queue")),
        votes(heap.root<PriorityQueue<String>>("votes")),
        graph(heap.root<Graph>("graph")) {}

  void fill() const {
    tagged = {{"first", {1, -2}}, {"", {}}};
    text = "some text";
    // The ring wraps.
    queue = {1, 2, 3};
    queue.pop();
    queue.push(4);
    for (std::int64_t story = 0; story < 30; ++story) votes.push(std::to_string(story), story % 7);
    for (Graph::Vertex follower = 0; follower < 300; ++follower) graph.add_edge(follower, 5);
  }

  Vector<Tagged>& tagged;
  String& text;
  String& empty;
  Queue<std::uint64_t>& queue;
  PriorityQueue<String>& votes;
  Graph& graph;
};

}  // namespace perdure::sample
