// `Heap::verify` is defined here, on the floor that knows every container.

#include <perdure/heap.hpp>

#include <array>

#include "containers/array/verify.hpp"
#include "containers/graph/verify.hpp"
#include "containers/hash_map/walk.hpp"
#include "containers/masstree/walk.hpp"
#include "containers/ranking/verify.hpp"
#include "heap/verify.hpp"

namespace perdure {

VerifyReport Heap::verify(const std::filesystem::path& path, const Options& options, Progress progress) {
  static constexpr std::array hooks = {
      detail::ContainerHooks{detail::ContainerType::map, masstree::verify},
      detail::ContainerHooks{detail::ContainerType::hash_map, hash_map::verify},
      detail::ContainerHooks{detail::ContainerType::vector, array::verify, "N7perdure6VectorI"},
      detail::ContainerHooks{detail::ContainerType::string, array::verify, "N7perdure6StringE"},
      detail::ContainerHooks{detail::ContainerType::queue, array::verify, "N7perdure5QueueI"},
      detail::ContainerHooks{detail::ContainerType::priority_queue, ranking::verify},
      detail::ContainerHooks{detail::ContainerType::graph, graph::verify},
  };
  return detail::verify_heap(path, options, hooks, progress);
}

}  // namespace perdure
