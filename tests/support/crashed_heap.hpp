#pragma once

#include <filesystem>

#include "medium/sim/snapshot.hpp"

namespace perdure::testing {

/// Makes `scratch`/heap hold `state` and nothing else, and returns that path.
///
/// Allocating the file of a heap that lives in place takes longer than judging it, so the one from the last
/// call is written over.
std::filesystem::path put_crashed_heap(const sim::DirectorySnapshot& state,
                                       const std::filesystem::path& scratch);

}  // namespace perdure::testing
