#pragma once

#include <string_view>
#include <vector>

#include "medium/sim/trace.hpp"

namespace perdure::sim {

/// Operations as bytes, to pass them between processes.
std::vector<std::byte> encode(const Operation& operation);

/// Reads what `encode` gave, any number of times over. `path` is for messages.
std::vector<Operation> decode_operations(Bytes bytes, std::string_view path);

}  // namespace perdure::sim
