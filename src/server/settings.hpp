#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace perdure::server {

enum class Durability {
  epoch,  ///< Replies go out at once, and a crash loses about one epoch.
  sync,   ///< A reply waits until what it reports is durable.
};

enum class Protocols { automatic, ascii, binary };

/// How to serve. Each comment starts with memcached's flag.
struct Settings {
  /// `-p`. 0 takes any free port.
  std::uint16_t port = 11211;
  /// `-l`: hosts, each with a port of its own or without.
  std::vector<std::string> addresses = {"127.0.0.1"};
  /// `-s`: a Unix socket, in place of TCP.
  std::optional<std::string> socket_path;
  /// `-a`
  unsigned socket_mode = 0700;
  /// `-b`
  int backlog = 1024;
  /// `-B`
  Protocols protocols = Protocols::automatic;
  /// `-t`
  unsigned threads = 4;
  /// `-c`
  std::uint64_t max_connections = 1024;
  /// `-m`
  std::uint64_t memory_limit_bytes = 64 * mib;
  /// With no `-m`, the heap's last limit goes before the one above.
  bool prefers_stored_limit = false;
  /// `-I`
  std::uint64_t max_item_bytes = mib;
  /// `-M` turns it off.
  bool evicts = true;
  /// `-F` turns it off.
  bool allows_flush = true;
  /// `-X` turns it off.
  bool allows_dump = true;
  /// `-A`
  bool allows_shutdown = false;
  /// `-v`
  unsigned verbosity = 0;
  Durability durability = Durability::epoch;
};

}  // namespace perdure::server
