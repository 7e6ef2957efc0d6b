#pragma once

// A crash state on disk. For N from 1, `heap-N.path` says where a heap belongs, and `heap-N` is that heap
// unless the cut left none. `output` is what the run had printed.

#include <filesystem>
#include <string>

#include "crashtest/crash_state.hpp"

namespace perdure::crashtest {

struct KeptState {
  CrashState heaps;
  std::string output;
};

/// Writes the state to a new directory under `parent`, with `story` as `trace.txt`. Returns the directory.
std::filesystem::path keep_state(const KeptState& state, std::string_view story,
                                 const std::filesystem::path& parent);

KeptState load_state(const std::filesystem::path& directory);

}  // namespace perdure::crashtest
