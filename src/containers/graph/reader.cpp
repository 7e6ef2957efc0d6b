#include "containers/graph/reader.hpp"

#include <algorithm>

#include "containers/lifetime.hpp"

namespace perdure {

void Graph::Neighbors::iterator::enter_next_run() {
  run_ = {};
  if (later_runs_.empty()) return;
  run_ = detail::heap_of(later_runs_.data(), "the graph").at<graph::Run>(later_runs_.front()).items();
  later_runs_ = later_runs_.subspan(1);
}

namespace graph {

Reader::Reader(const ptr<Header>& object)
    : core_(detail::heap_of_container(object)),
      header_(detail::open_container(core_, core_.threads().mine(), object)) {}

std::optional<Lists> Reader::find(Vertex vertex) const {
  std::optional<Lists> lists;
  header_.vertices.read(as_text(vertex),
                        [&](std::string_view value) { lists = load_unaligned<Lists>(value.data()); });
  return lists;
}

Run& Reader::run(Offset offset) const {
  auto& found = core_.at<Run>(offset);
  core_.loader().require(offset, Run::bytes_for(found.capacity));
  return found;
}

Reader::Place Reader::locate(const List& list, Vertex vertex) const {
  Place place{0, list.block(), 0, false};
  if (list.has_directory()) {
    const std::span<const Offset> runs = run(list.block()).items();
    const auto later = std::ranges::upper_bound(runs.subspan(1), vertex, {},
                                                [&](Offset each) { return run(each).items().front(); });
    place.run_index = static_cast<std::uint32_t>(later - runs.begin() - 1);
    place.run = runs[place.run_index];
  }
  const std::span<const Vertex> vertices = run(place.run).items();
  const auto found = std::ranges::lower_bound(vertices, vertex);
  place.index = static_cast<std::uint32_t>(found - vertices.begin());
  place.is_present = found != vertices.end() && *found == vertex;
  return place;
}

Graph::Neighbors Reader::view(const List& list) const {
  Graph::Neighbors neighbors;
  neighbors.size_ = list.size;
  if (list.has_directory()) {
    neighbors.first_.later_runs_ = run(list.block()).items();
    neighbors.first_.enter_next_run();
  } else if (list.size != 0) {
    neighbors.first_.run_ = run(list.block()).items();
  }
  return neighbors;
}

void Reader::list_blocks(const Lists& lists, std::vector<Offset>& blocks) const {
  for (const List& list : lists) {
    if (list.size == 0) continue;
    const Run& root = run(list.block());
    blocks.push_back(list.block());
    if (!list.has_directory()) continue;
    for (const Offset each : root.items()) {
      core_.loader().require(each);
      blocks.push_back(each);
    }
  }
}

std::vector<Offset> Reader::list_blocks() const {
  std::vector<Offset> blocks;
  std::uint64_t cursor = 0;
  do {
    cursor = header_.vertices.read_some(cursor, [&](std::string_view /*key*/, std::string_view value) {
      list_blocks(load_unaligned<Lists>(value.data()), blocks);
    });
  } while (cursor != 0);
  return blocks;
}

}  // namespace graph
}  // namespace perdure
