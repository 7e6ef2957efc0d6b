#pragma once

#include <string>

#include "crashtest/explorer.hpp"
#include "medium/sim/trace.hpp"

namespace perdure::crashtest {

/// "write 512 bytes at 4096 of /data/app.heap/image".
std::string describe(const sim::Operation& operation);

/// When the power failed, and how much it took along.
std::string describe(const Cut& cut, const sim::Trace& trace);

/// A numbered line for each operation.
std::string list_operations(const sim::Trace& trace);

}  // namespace perdure::crashtest
