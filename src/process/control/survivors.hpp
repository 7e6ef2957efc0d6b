#pragma once

// A killed supervisor's program dies a moment later, and the program's children do not die at all. Until they
// have, they may add to its outputs. So all carry a mark that they inherit: a number in RLIMIT_LOCKS, which
// Linux no longer looks at.

#include <sys/types.h>

#include <string>

#include "base/uuid.hpp"

namespace perdure::process {

void mark_as_of_run(pid_t process, const Uuid& run);

/// Waits a while for all that have the mark to end. Throws `Error` that names one if they do not.
void await_survivors(const Uuid& run, const std::string& directory);

}  // namespace perdure::process
