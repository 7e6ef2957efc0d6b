#include "containers/graph/verify.hpp"

#include <array>
#include <bit>

#include "containers/graph/reader.hpp"
#include "containers/lifetime.hpp"

namespace perdure::graph {
namespace {

class Verifier {
 public:
  Verifier(detail::BlockCensus& census, Header& header)
      : census_(census), header_(header), reader_(detail::heap_of(&header, owner), header) {}

  void run() {
    const detail::ContainerLink* const map = census_.adopt(census_.offset_of(&header_.vertices));
    require(map != nullptr && map->type == detail::ContainerType::hash_map, "has no vertices of its own");
    std::array<std::uint64_t, 2> end_counts{};
    for_each_vertex([&](Vertex /*vertex*/, const Lists& lists) {
      for (const Side side : {outgoing, incoming}) {
        check_list(lists[side]);
        end_counts[side] += lists[side].size;
      }
    });
    require(end_counts[outgoing] == header_.edge_count && end_counts[incoming] == header_.edge_count,
            "miscounts its edges");
    // The counts agree, so the other direction follows.
    for_each_vertex([&](Vertex from, const Lists& lists) {
      for (const Vertex to : reader_.view(lists[outgoing])) {
        require(reader_.contains(reader_.list_of(to, incoming), from), "has an edge with only one end");
      }
    });
  }

 private:
  static constexpr std::string_view owner = "a graph";

  void require(bool holds, std::string_view fault) const {
    if (!holds) census_.fault(format_text("{} {}", owner, fault));
  }

  void for_each_vertex(detail::FunctionRef<void(Vertex, const Lists&)> visit) const {
    header_.vertices.for_each([&](std::string_view key, std::string_view value) {
      require(key.size() == sizeof(Vertex) && value.size() == sizeof(Lists),
              "has a vertex of the wrong size");
      visit(load_unaligned<Vertex>(key.data()), load_unaligned<Lists>(value.data()));
      return true;
    });
  }

  const Run& claim_run(Offset offset) {
    const std::uint64_t room_bytes = census_.claim(offset, sizeof(Run), owner);
    const auto& run = *reinterpret_cast<const Run*>(census_.base() + offset);
    require(run.count != 0 && run.count <= run.capacity && Run::bytes_for(run.capacity) <= room_bytes &&
                std::has_single_bit(run.capacity + 1),
            "has a list that does not fit its block");
    return run;
  }

  void check_list(const List& list) {
    if (list.root == 0) return require(list.size == 0, "miscounts a vertex's neighbours");
    const Run& root = claim_run(list.block());
    if (list.has_directory()) {
      require(root.count >= 2, "has a directory of one run");
      for (const Offset each : root.items()) {
        require(claim_run(each).capacity == Run::max_vertices, "has a run of the wrong size");
      }
    } else {
      require(root.capacity <= Run::max_vertices && list.size != 0, "has a run of the wrong size");
    }
    std::uint64_t count = 0;
    Vertex previous = 0;
    for (const Vertex vertex : reader_.view(list)) {
      require(count++ == 0 || previous < vertex, "has neighbours out of order");
      previous = vertex;
    }
    require(count == list.size, "miscounts a vertex's neighbours");
  }

  detail::BlockCensus& census_;
  Header& header_;
  Reader reader_;
};

}  // namespace

void verify(detail::BlockCensus& census, Offset header, std::uint64_t room_bytes) {
  Verifier(census, detail::header_to_verify<Header>(census, header, room_bytes)).run();
}

}  // namespace perdure::graph
