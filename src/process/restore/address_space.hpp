#pragma once

#include "process/control/puppet.hpp"
#include "process/store/vault.hpp"

namespace perdure::process {

/// Replaces all memory of a process that has one thread by what `state` and the vault describe. It leaves the
/// puppet's scratch memory mapped.
void restore_address_space(const ProcessState& state, const Vault& vault, std::span<const Mapped> present,
                           Puppet& puppet, const RemoteMemory& memory);

}  // namespace perdure::process
