#pragma once

// Between our seats and the engine's list of members.

#include <perdure/replica/status.hpp>

#include <span>
#include <string>
#include <vector>

#include "replica/consensus/libraft.hpp"

namespace perdure::replica {

/// It includes the id, so that a new member can take an old one's address.
std::string engine_address(const Seat& seat);
Seat seat_of(raft_id id, const char* engine_address);

std::vector<Seat> seats_of(const raft_configuration& members);
/// The caller closes it. Throws `Error` if two seats have one id.
raft_configuration configuration_of(std::span<const Seat> seats);

}  // namespace perdure::replica
