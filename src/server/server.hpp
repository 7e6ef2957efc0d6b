#pragma once

#include <perdure/heap.hpp>

#include <optional>
#include <string_view>
#include <vector>

#include "server/cache/cache.hpp"
#include "server/cache/syncer.hpp"
#include "server/cache/upkeep.hpp"
#include "server/front.hpp"

namespace perdure::server {

/// A memcached over a heap. It accepts connections on `loop`, and serves them on threads of its own.
class Server {
 public:
  Server(net::Loop& loop, std::vector<net::Listener> listeners, Heap& heap, std::string_view heap_path,
         Settings settings, CacheEnvironment environment);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Waits for the replies that are under way. The heap can be closed after it.
  ~Server();

  [[nodiscard]] const Settings& settings() const { return front_.settings(); }
  [[nodiscard]] bool has_failed() const { return cache_.has_failed(); }
  /// Stops the loop.
  void request_stop() { front_.request_stop(); }

 private:
  Cache cache_;
  Front front_;
  std::optional<Syncer> syncer_;
  UpkeepThread upkeep_;
};

}  // namespace perdure::server
