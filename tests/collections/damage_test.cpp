// Wild writes, which no checksum notices.

#include <perdure/perdure.hpp>

#include "collections/fixture.hpp"
#include "containers/array/layout.hpp"
#include "containers/graph/reader.hpp"
#include "containers/ranking/tree.hpp"

namespace perdure::testing {
namespace {

template <class T>
T& scribble(T& object) {
  will_write(object);
  return object;
}

template <class Header, class Container>
ptr<Header>& object_of(Container& container) {
  return reinterpret_cast<ptr<Header>&>(container);
}

struct Victims {
  explicit Victims(Heap& heap)
      : names(heap.root<Vector<String>>("names")),
        votes(heap.root<PriorityQueue<int>>("votes")),
        graph(heap.root<Graph>("graph")) {
    names = {"one", "two"};
    for (int key = 0; key < 10; ++key) votes.push(key, key);
    for (Graph::Vertex to = 0; to < 200; ++to) graph.add_edge(0, 2 * to);
  }

  [[nodiscard]] array::Header& vector() const { return scribble(*object_of<array::Header>(names)); }
  [[nodiscard]] array::Header& string() const { return scribble(*object_of<array::Header>(names[0])); }
  [[nodiscard]] ranking::Tree tree() const { return ranking::Tree(object_of<ranking::Header>(votes)); }
  [[nodiscard]] ranking::Node& node() const { return scribble(tree().node(tree().nodes()[3])); }
  [[nodiscard]] graph::Reader reader() const { return graph::Reader(object_of<graph::Header>(graph)); }
  [[nodiscard]] graph::Run& first_run() const {
    return scribble(reader().run(reader().locate(reader().list_of(0, graph::outgoing), 0).run));
  }

  Vector<String>& names;
  PriorityQueue<int>& votes;
  Graph& graph;
};

struct Injury {
  const char* name;
  const char* finding;
  void (*inflict)(const Victims&);
};

void PrintTo(const Injury& injury, std::ostream* stream) { *stream << injury.name; }

constexpr Injury injuries[] = {
    {"size", "more elements than room", [](const Victims& v) { v.vector().extent.size = 1000; }},
    {"capacity", "a vector does not fit", [](const Victims& v) { v.vector().capacity = UINT64_MAX; }},
    {"first", "wrong slot", [](const Victims& v) { v.vector().extent.first = 1; }},
    {"element_size", "impossible size", [](const Victims& v) { v.vector().element_bytes = 0; }},
    {"terminator", "a string has no zero", [](const Victims& v) { --v.string().extent.size; }},
    {"shared_element", "element that does not lead",
     [](const Victims& v) { scribble(object_of<array::Header>(v.names[1])) = &v.string(); }},
    {"stray_root", "'names' does not lead",
     [](const Victims& v) { scribble(object_of<array::Header>(v.names)) = &v.string(); }},
    {"null_root", "'graph' does not lead",
     [](const Victims& v) { scribble(object_of<graph::Header>(v.graph)) = nullptr; }},
    {"position", "entry in the wrong place", [](const Victims& v) { ++v.node().position; }},
    {"key_size", "entry of the wrong size", [](const Victims& v) { --v.node().key_bytes; }},
    {"key", "search would not reach", [](const Victims& v) { ++scribble(v.node().priority()[9]); }},
    {"short_order", "different sizes", [](const Victims& v) { v.tree().header().order.pop_back(); }},
    {"lost_index", "no index of its own",
     [](const Victims& v) { scribble(object_of<int>(v.tree().header().index)) = nullptr; }},
    {"lost_node", "have leaked",
     [](const Victims& v) {
       v.tree().header().index.erase(v.tree().node(v.tree().nodes().back()).entry().key);
       v.tree().header().order.pop_back();
     }},
    {"edge_count", "miscounts its edges",
     [](const Victims& v) { ++scribble(v.reader().header().edge_count); }},
    {"run_count", "miscounts a vertex's", [](const Victims& v) { --v.first_run().count; }},
    {"run_capacity", "list that does not fit", [](const Victims& v) { v.first_run().capacity = 255; }},
    {"unsorted", "out of order", [](const Victims& v) { scribble(v.first_run().data()[1]) = 9; }},
    {"one_end", "only one end", [](const Victims& v) { scribble(v.first_run().data()[1]) = 3; }},
    {"vertex_size", "vertex of the wrong size",
     [](const Victims& v) { v.reader().header().vertices.put("", ""); }},
};

class Injured : public InAHeap, public ::testing::WithParamInterface<Injury> {};

INSTANTIATE_TEST_SUITE_P(, Injured, ::testing::ValuesIn(injuries), ::testing::PrintToStringParamName());

TEST_P(Injured, VerifyNamesTheFault) {
  const Victims victims(heap_);
  {
    const Section section = heap_.write();
    GetParam().inflict(victims);
  }
  heap_.close();
  EXPECT_THAT(Heap::verify(path_).problems, ElementsAre(::testing::HasSubstr(GetParam().finding)));
}

using LaterLayouts = InAHeap;

TEST_F(LaterLayouts, AreRefused) {
  const Victims victims(heap_);
  {
    const Section section = heap_.write();
    ++victims.vector().link.version;
    ++scribble(victims.tree().header().link.version);
    ++scribble(victims.reader().header().link.version);
  }
  const auto is_refused = fails_with(ErrorCode::unsupported, "layout version 2");
  EXPECT_THAT([&] { return victims.names.size(); }, is_refused);
  EXPECT_THAT([&] { return victims.votes.size(); }, is_refused);
  EXPECT_THAT([&] { return victims.graph.edge_count(); }, is_refused);
  heap_.close();
  EXPECT_THAT([&] { Heap::verify(path_); }, is_refused);
}

}  // namespace
}  // namespace perdure::testing
