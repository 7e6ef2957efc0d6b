#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perdure::replica {

/// Chosen at random when a member first starts, and never 0. It is shown as 16 hexadecimal digits.
using MemberId = std::uint64_t;

enum class Role {
  waiting,   ///< For the other founders, or to be added.
  copying,   ///< It is receiving a copy of the heap.
  follower,  ///< Also while it stands for election.
  leader,
};

/// What one member says of itself.
struct MemberStatus {
  MemberId id = 0;
  std::string address;
  /// The cluster's UUID. Empty until the member has one.
  std::string cluster;
  std::string service;
  Role role = Role::waiting;
  /// 0 if it knows none.
  MemberId leader = 0;
  std::uint64_t term = 0;
  /// How many entries of the log its heap holds.
  std::uint64_t applied = 0;
  /// The position up to which it no longer needs the log, since its heap is durable there.
  std::uint64_t snapshot = 0;
  /// Since it started: entries and requests that it has run, and how many of those ran beside another.
  std::uint64_t entries_run = 0;
  std::uint64_t requests_run = 0;
  std::uint64_t requests_run_concurrently = 0;
  /// Since it started: the copies of the heap that it has received, and the progress of the present one.
  std::uint64_t copies = 0;
  std::uint64_t copied_bytes = 0;
  std::uint64_t copy_bytes = 0;
  /// The position of the last comparison with the leader, and of the first that found a difference. 0 if
  /// none.
  std::uint64_t compared_at = 0;
  std::uint64_t diverged_at = 0;
};

/// A member, as the cluster lists it.
struct Seat {
  MemberId id = 0;
  std::string address;
  /// False until it has caught up.
  bool is_voter = false;

  bool operator==(const Seat&) const = default;
};

struct ClusterStatus {
  struct Row {
    Seat seat;
    /// Why it gave no status. Empty if it did.
    std::string problem;
    MemberStatus status;
  };

  std::string cluster;
  std::string service;
  /// 0 if no member answered as the leader.
  MemberId leader = 0;
  /// By address.
  std::vector<Row> members;
};

}  // namespace perdure::replica
