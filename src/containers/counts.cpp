#include "containers/counts.hpp"

#include <perdure/detail/array.hpp>
#include <perdure/detail/ranking.hpp>
#include <perdure/graph.hpp>
#include <perdure/hash_map.hpp>
#include <perdure/map.hpp>

namespace perdure::detail {
namespace {

template <class Container>
const Container& as(const void* object) {
  return *static_cast<const Container*>(object);
}

}  // namespace

std::vector<Count> count_contents(HeapCore& core, std::string_view name) {
  const std::optional<RootType> type = core.roots().stored_type(name);
  if (!type || !type->is_container) return {};
  const void* const object = core.roots().find(name, *type);
  const auto& first_block = as<ptr<ContainerLink>>(object);
  // Only an empty vector, string or queue has no block.
  switch (first_block ? core.at<ContainerLink>(core.region().offset_of(first_block.get())).type
                      : ContainerType::vector) {
    case ContainerType::map:
      return {{as<Map>(object).size(), "key", "keys"}};
    case ContainerType::hash_map:
      return {{as<HashMap>(object).size(), "key", "keys"}};
    case ContainerType::priority_queue:
      return {{as<Ranking>(object).size(), "key", "keys"}};
    case ContainerType::vector:
    case ContainerType::string:
    case ContainerType::queue:
      return {{as<Array>(object).size(), "element", "elements"}};
    case ContainerType::graph:
      return {{as<Graph>(object).vertex_count(), "vertex", "vertices"},
              {as<Graph>(object).edge_count(), "edge", "edges"}};
  }
  return {};
}

}  // namespace perdure::detail
