#pragma once

// What the commands show of a cluster, as text and as JSON. All of it came over the network.

#include <perdure/replica/status.hpp>

#include <string>

#include "cli/support/json.hpp"

namespace perdure::cli {

/// "member ID at ADDRESS"
std::string describe_seat(const replica::Seat& seat);
JsonObject json_of_seat(const replica::Seat& seat);

/// A table with a row for each member.
void print_cluster(const replica::ClusterStatus& cluster);
JsonObject json_of_cluster(const replica::ClusterStatus& cluster);

/// Whether a comparison has found a member that differs from the leader. If so, it names each on standard
/// error, with the remedy.
bool warn_of_divergence(const replica::ClusterStatus& cluster);

}  // namespace perdure::cli
