#pragma once

// A copy that is to replace a heap waits in the heap's directory, as files `incoming.*`.
//
// Crash invariants:
//  1. Those files and their names are durable before the mark is made. Without the mark they are strays.
//  2. The mark is durable before the first of them takes its place, and goes only when all have, durably.
//     A writer that finds it finishes the job.

#include <memory>
#include <string_view>

#include "medium/medium.hpp"

namespace perdure::detail::staging {

inline constexpr std::string_view mark_name = "incoming.whole";

/// The staged files of `directory`, under the names that they will have.
std::unique_ptr<Medium> open(Medium& directory);

/// For the heap's writer. Puts a marked copy in place, and drops any other. The caller syncs the directory.
void settle(Medium& directory);
/// There is no mark.
void drop(Medium& directory);

}  // namespace perdure::detail::staging
