#pragma once

#include <array>

#include "process/state.hpp"

namespace perdure::process {

Host describe_host();

/// Throws `Error` if a process that ran on `saved` might go wrong here.
void require_host(const Host& saved);

/// As `ProcessState` has them.
std::array<std::int64_t, 2> read_clocks();

}  // namespace perdure::process
