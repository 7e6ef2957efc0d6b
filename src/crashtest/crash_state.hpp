#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "medium/sim/snapshot.hpp"

namespace perdure::crashtest {

/// What one power cut leaves of each recorded directory, by absolute path.
using CrashState = std::map<std::string, sim::DirectorySnapshot>;

/// A 64-bit hash of the whole content.
std::uint64_t fingerprint(const CrashState& state);

}  // namespace perdure::crashtest
