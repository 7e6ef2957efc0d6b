#pragma once

#include <perdure/replica/client.hpp>
#include <perdure/replica/member.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "server/front.hpp"
#include "server/replicated/cache_service.hpp"
#include "server/replicated/uplink.hpp"

namespace perdure::server::replicated {

struct ClusterSettings {
  /// Its `on_log` takes all the server's lines. Its `on_stop` is the server's own.
  replica::MemberOptions member;
  /// How long a batch of requests may wait for the cluster.
  std::chrono::milliseconds timeout = replica::ClientOptions().timeout;
  replica::Reads reads = replica::Reads::linearizable;
};

/// Throws `Error` for a setting that a cluster cannot keep.
void require_replicable(const Settings& settings);

/// A memcached that is one member of a cluster. It accepts connections on `loop`, whether or not the cluster
/// has formed, and stops the loop if the member stops by itself.
class ReplicatedServer {
 public:
  ReplicatedServer(net::Loop& loop, std::vector<net::Listener> listeners, const std::string& heap_path,
                   Settings settings, const ClusterSettings& cluster);
  ReplicatedServer(const ReplicatedServer&) = delete;
  ReplicatedServer& operator=(const ReplicatedServer&) = delete;
  ~ReplicatedServer() { front_.close(); }

  /// Waits for the replies that are under way, and then does as `Member::stop`.
  void stop();

 private:
  Front front_;
  CacheService service_;
  replica::Member member_;
  std::optional<Uplink> uplink_;
};

}  // namespace perdure::server::replicated
