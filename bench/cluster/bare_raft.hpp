#pragma once

#include <cstddef>
#include <deque>
#include <filesystem>
#include <memory>

#include "harness/child.hpp"
#include "harness/files.hpp"
#include "harness/system.hpp"
#include "servers/socket.hpp"

namespace perdure::bench {

inline constexpr unsigned bare_entries_in_flight = 64;
inline constexpr unsigned bare_operations_per_entry = 32;

/// Three processes of libraft with a state machine that does nothing. There are no clients: during a turn the
/// leader makes the entries itself.
class BareRaftCluster {
 public:
  /// Does not wait for an election.
  BareRaftCluster(const std::filesystem::path& directory, std::size_t operation_bytes);

  /// Passes turns on to the leader. It takes over the members' channels, so make only one.
  [[nodiscard]] std::unique_ptr<System> make_load();

 private:
  std::size_t operation_bytes_;
  ScratchDirectory directory_;
  std::deque<ReservedPort> ports_;
  std::deque<Child> members_;
};

}  // namespace perdure::bench
