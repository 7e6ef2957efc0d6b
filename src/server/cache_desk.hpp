#pragma once

#include "server/cache/cache_store.hpp"
#include "server/desk.hpp"

namespace perdure::server {

/// Answers from a cache in this process.
class CacheDesk final : public Desk {
 public:
  CacheDesk(Host& host, Cache& cache, Syncer* its_syncer, Counters& its_counters);

  std::unique_ptr<Responder> make_responder(std::function<void()> wake) override;
  UnixTime read_clock() override;
  bool settle_holds(Outbox& outbox) override;

 private:
  class CacheResponder;

  Cache& cache_;
  CacheStore store_;
  Context context_;
};

}  // namespace perdure::server
