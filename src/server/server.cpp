#include "server/server.hpp"

#include <utility>

#include "base/format.hpp"
#include "server/cache_desk.hpp"

namespace perdure::server {

Server::Server(net::Loop& loop, std::vector<net::Listener> listeners, Heap& heap, std::string_view heap_path,
               Settings settings, CacheEnvironment environment)
    : cache_(heap, heap_path, settings, std::move(environment)),
      front_(loop, std::move(listeners), std::move(settings),
             [this](std::string_view line) { cache_.log(line); }),
      upkeep_(cache_, front_.background_counters()) {
  // It has no news before the first request, and so before all the workers are there.
  if (cache_.tickets() != nullptr) syncer_.emplace(cache_, [this] { front_.notify_workers(); });
  front_.open(
      [this](Counters& counters) -> std::unique_ptr<Desk> {
        return std::make_unique<CacheDesk>(front_, cache_, syncer_ ? &*syncer_ : nullptr, counters);
      },
      format_text("{} ({} items, limit {}, durability {})", heap_path, cache_.items().size(),
                  format_size(cache_.ledger().limit_bytes()), syncer_ ? "sync" : "epoch"));
}

// The workers' threads end before the syncer, whose thread ends before the workers do.
Server::~Server() { front_.close(); }

}  // namespace perdure::server
