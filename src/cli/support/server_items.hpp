#pragma once

#include <perdure/heap.hpp>

#include <memory>
#include <string_view>

#include "cli/support/any_map.hpp"

namespace perdure::cli {

/// Whether `perdure serve` has used this heap.
[[nodiscard]] bool has_server_roots(const Heap& heap);

/// The data of the items that a server would give out now. Null if it never got as far as their root.
[[nodiscard]] std::unique_ptr<MapReader> open_server_items(Heap& heap, std::string_view heap_path);

}  // namespace perdure::cli
