#pragma once

#include <map>

#include "process/control/remote_memory.hpp"

namespace perdure::process {

/// From the start of each region that is one thread's stack, to the lowest address in it that is in use.
using Stacks = std::map<std::uint64_t, std::uint64_t>;

/// With `keeps_whole`, all of each counts as in use. A stack that may share its region with other data is
/// left out.
Stacks find_stacks(const ProcessState& state, const RemoteMemory& memory, bool keeps_whole);

}  // namespace perdure::process
