#pragma once

// The file `member` in a member's directory: who it is, and how far it has come in joining.
//
// Crash invariants:
//  1. The file changes whole, by a rename, and each change is durable before anyone else learns of it.
//  2. The id is durable before any other member hears it.
//  3. `has_log` is durable before the member first votes or stores an entry. So a log without it may be made
//     anew, and with it a missing log is damage: the member would have forgotten what it has promised.

#include <perdure/replica/status.hpp>

#include <optional>
#include <string>
#include <vector>

#include "base/uuid.hpp"
#include "medium/medium.hpp"

namespace perdure::replica {

struct Identity {
  /// Nothing if there is no such file.
  static std::optional<Identity> load(Medium& directory);
  /// Durable on return.
  void store(Medium& directory) const;

  MemberId id = 0;
  std::string service{};
  /// Where it last ran.
  std::string address{};
  /// Zeros until it has founded a cluster, or has been given a seat in one.
  Uuid cluster{};
  /// Empty unless it is one of them.
  std::vector<Seat> founders{};
  bool has_log = false;

  bool operator==(const Identity&) const = default;
};

}  // namespace perdure::replica
