#pragma once

// Ways to make a member of a trial fall behind.

#include <cstddef>

#include "cluster/trial.hpp"

namespace perdure::testing {

/// Puts this many values, over `key_count` keys, and waits for each.
void write_bulk(Trial& trial, std::size_t count, std::size_t value_bytes, std::size_t key_count);

/// Writes until every member that is awake has trimmed its log past all that it holds now.
void outrun_the_logs(Trial& trial);

/// Leaves the member in the middle of a copy of the heap, which goes on once the trial heals.
void stall_in_a_copy(Trial& trial, std::size_t member, bool is_wiped);

}  // namespace perdure::testing
