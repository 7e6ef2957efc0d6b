#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "support/client.hpp"
#include "support/cluster_processes.hpp"

namespace perdure::testing {

/// Members that run `perdure serve --raft`, each with a free port of 127.0.0.1 for clients.
class ServerCluster : public ClusterProcesses {
 public:
  /// Starts nothing.
  explicit ServerCluster(std::vector<std::string> its_flags = {}, std::size_t founders = 3);

  /// Starts them all, and returns the leader once the others follow it.
  std::size_t form();
  /// Of its present run. Waits until it listens.
  std::uint16_t port(std::size_t index);
  Client connect(std::size_t index) { return Client(port(index)); }

  /// For the members that start from now on. Without `--timeout`, a request outwaits any election.
  std::vector<std::string> flags;

 private:
  [[nodiscard]] std::vector<std::string> command_for(const Place& place) const;
};

}  // namespace perdure::testing
