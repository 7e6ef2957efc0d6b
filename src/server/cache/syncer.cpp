#include "server/cache/syncer.hpp"

#include <utility>

namespace perdure::server {

Syncer::Syncer(Cache& cache, std::function<void()> on_news)
    : cache_(cache),
      on_news_(std::move(on_news)),
      thread_(start_background_thread("perdure-sync", [this] { run(); })) {}

Syncer::~Syncer() {
  is_stopping_.store(true);
  wake();
  thread_.join();
}

void Syncer::request(Ticket ticket) {
  for (Ticket old = requested_.load(); old < ticket;) {
    if (requested_.compare_exchange_weak(old, ticket)) return wake();
  }
}

void Syncer::wake() {
  if (is_asleep_.exchange(0) != 0) futex_wake_one(&is_asleep_);
}

void Syncer::run() {
  while (!is_stopping_.load() && !has_failed()) {
    if (requested_.load() <= durable()) {
      // Say "asleep" and then look: a request that comes between either is seen here, or sees this.
      is_asleep_.store(1);
      if (requested_.load() <= durable() && !is_stopping_.load()) futex_wait(&is_asleep_, 1);
      is_asleep_.store(0);
      continue;
    }
    const std::uint64_t next_cas = cache_.ledger().next_cas();
    const Ticket round = cache_.tickets()->begin_round();
    try {
      cache_.heap().sync();
      cache_.tickets()->end_round(next_cas);
      durable_.store(round);
    } catch (const std::exception& failure) {
      cache_.note_failure(failure);
      has_failed_.store(true);
    }
    on_news_();
  }
}

}  // namespace perdure::server
