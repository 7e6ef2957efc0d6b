#pragma once

#include "process/control/tracee.hpp"
#include "process/store/vault.hpp"

namespace perdure::process {

/// Turns a process that is paused before its first instruction, and has the right descriptors, into the one
/// that `state` and the vault describe. It stays paused. Without `keeps_ids` its threads get new ones.
void restore_process(Tracee& tracee, const ProcessState& state, const Vault& vault, bool keeps_ids);

}  // namespace perdure::process
