#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "heap/core.hpp"

namespace perdure::detail {

struct Count {
  std::uint64_t number;
  std::string_view singular;
  std::string_view plural;
};

/// What the container root called `name` holds, for a tool that does not know its C++ type. Empty for a root
/// of any other kind, or of a later release.
std::vector<Count> count_contents(HeapCore& core, std::string_view name);

}  // namespace perdure::detail
