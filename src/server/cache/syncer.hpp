#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>

#include "server/cache/cache.hpp"

namespace perdure::server {

/// The thread that waits for the disk, so that event loops need not. One round serves all who have asked.
class Syncer {
 public:
  /// The cache has tickets. `on_news` is called on this thread after each round, and after a failure.
  Syncer(Cache& cache, std::function<void()> on_news);
  Syncer(const Syncer&) = delete;
  Syncer& operator=(const Syncer&) = delete;
  ~Syncer();

  void request(Ticket ticket);

  /// Tickets up to this one are durable.
  [[nodiscard]] Ticket durable() const { return durable_.load(); }
  /// Once this is true, `durable` never changes.
  [[nodiscard]] bool has_failed() const { return has_failed_.load(); }

 private:
  void run();
  void wake();

  Cache& cache_;
  std::function<void()> on_news_;
  std::atomic<Ticket> requested_ = 0;
  std::atomic<Ticket> durable_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<std::uint32_t> is_asleep_ = 0;
  std::thread thread_;
};

}  // namespace perdure::server
