#pragma once

#include <perdure/replica/client.hpp>
#include <perdure/replica/status.hpp>

#include <cstddef>
#include <optional>
#include <string>

#include "cluster/members.hpp"
#include "suites/settings.hpp"

namespace perdure::bench {

/// The size of values, unless a suite or the command line has another.
inline constexpr unsigned cluster_value_bytes = 16;

/// Processes of the `perdure` command that form a cluster.
class PerdureCluster {
 public:
  enum class Kind { map, memcached };

  /// None of the founders is started yet.
  PerdureCluster(Kind kind, const Settings& settings, std::size_t founders = cluster_size);

  /// On the files that it has. It does not wait.
  void start(std::size_t index);
  void start_all();

  Members& members() { return members_; }
  [[nodiscard]] const Members& members() const { return members_; }
  /// What every member is given as `--options`.
  [[nodiscard]] std::string options() const;
  [[nodiscard]] std::string describe() const;
  /// The default ones, but with more patience.
  [[nodiscard]] replica::ClientOptions client_options() const;

  // Call these in a child process: they may start threads.

  /// None if nobody answers.
  [[nodiscard]] std::optional<replica::ClusterStatus> status() const;
  /// Waits until all members vote, follow one leader, and have what it had. Returns its index.
  [[nodiscard]] std::size_t await_leader() const;

 private:
  Kind kind_;
  const Settings& settings_;
  Members members_;
};

}  // namespace perdure::bench
