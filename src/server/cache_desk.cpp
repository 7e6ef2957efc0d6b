#include "server/cache_desk.hpp"

#include <algorithm>

namespace perdure::server {

class CacheDesk::CacheResponder final : public Responder {
 public:
  explicit CacheResponder(CacheDesk& desk) : desk_(desk), session_(desk.context_) {}

  Step step(std::string_view input, Outbox& outbox) override {
    const std::size_t start = outbox.bytes().size();
    Step step;
    try {
      step = session_.step(input, outbox.bytes());
    } catch (...) {
      static_cast<void>(desk_.store_.end_step());
      throw;
    }
    if (const Ticket ticket = desk_.store_.end_step(); ticket != 0 && ticket > desk_.syncer->durable()) {
      outbox.hold(start, ticket, step.refusal);
      desk_.wanted_ticket = std::max(desk_.wanted_ticket, ticket);
    }
    return step;
  }

 private:
  CacheDesk& desk_;
  Session session_;
};

CacheDesk::CacheDesk(Host& host, Cache& cache, Syncer* its_syncer, Counters& its_counters)
    : Desk(
          its_counters, [&cache](std::string_view line) { cache.log(line); }, 64 * kib),
      cache_(cache),
      store_(cache, its_counters),
      context_{host, store_, its_counters} {
  syncer = its_syncer;
}

std::unique_ptr<Responder> CacheDesk::make_responder(std::function<void()> /*wake*/) {
  return std::make_unique<CacheResponder>(*this);
}

UnixTime CacheDesk::read_clock() {
  store_.read_clock();
  return store_.now();
}

bool CacheDesk::settle_holds(Outbox& outbox) {
  const bool has_failed = syncer->has_failed();
  const Ticket durable = syncer->durable();
  outbox.release_up_to(durable);
  return !has_failed || outbox.refuse_held(durable, cache_.failure_reason());
}

}  // namespace perdure::server
