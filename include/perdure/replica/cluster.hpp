#pragma once

#include <perdure/export.h>
#include <perdure/replica/client.hpp>
#include <perdure/replica/status.hpp>

#include <string>
#include <string_view>

namespace perdure::replica {

/// Looks after a running cluster, whatever its service. A member is named by its id or by its address.
/// Failures throw `Error`: `unavailable` if no leader has done the job within the options' timeout.
class PERDURE_API Cluster {
 public:
  explicit Cluster(ClientOptions options);

  /// Asks every member. It needs no leader, but throws if nobody answers.
  [[nodiscard]] ClusterStatus status() const;

  /// Admits a new member at `address`, which may be started before or after. It gets a vote once it has
  /// copied the heap and caught up. Throws `already_exists` if a member has that address.
  void add(std::string_view address) const;

  /// A leader first hands over. Throws `not_found` if there is no such member, and `misuse` if the voters
  /// that are left and answer would be no majority.
  void remove(std::string_view member) const;

  /// Makes that voter the leader, or with no name any other. Returns the new leader.
  [[nodiscard]] Seat transfer(std::string_view member = {}) const;

  /// Has every member compare its contents and past replies with the leader's, at one position of the log.
  /// A member that differs has a `diverged_at`, and one that did not get there in time a `problem`.
  [[nodiscard]] ClusterStatus compare() const;

 private:
  ClientOptions options_;
};

}  // namespace perdure::replica
