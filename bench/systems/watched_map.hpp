#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "harness/system.hpp"

namespace perdure::bench {

/// A `std::unordered_map` in a heap's watched memory, with a section around each write. It takes one thread,
/// cannot scan, and samples its peak memory.
std::unique_ptr<System> make_watched_map(const std::filesystem::path& path, const std::string& options);

}  // namespace perdure::bench
