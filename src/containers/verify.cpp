// `Heap::verify` is defined here, on the floor that knows every container.

#include <perdure/heap.hpp>

#include <array>

#include "containers/hash_map/walk.hpp"
#include "containers/masstree/walk.hpp"
#include "heap/verify.hpp"

namespace perdure {

VerifyReport Heap::verify(const std::filesystem::path& path, const Options& options, Progress progress) {
  static constexpr std::array hooks = {
      detail::ContainerHooks{detail::ContainerType::map, masstree::verify},
      detail::ContainerHooks{detail::ContainerType::hash_map, hash_map::verify},
  };
  return detail::verify_heap(path, options, hooks, progress);
}

}  // namespace perdure
