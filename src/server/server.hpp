#pragma once

#include <perdure/heap.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "net/listener.hpp"
#include "net/loop.hpp"
#include "server/cache/cache.hpp"
#include "server/cache/syncer.hpp"
#include "server/cache/upkeep.hpp"
#include "server/host.hpp"
#include "server/roster.hpp"
#include "server/worker.hpp"

namespace perdure::server {

/// Takes the addresses in `settings`. Before the heap is opened, so that a port in use leaves nothing behind.
std::vector<net::Listener> bind_listeners(const Settings& settings);

/// A memcached over a heap. It accepts connections on `loop`, and serves them on threads of its own.
class Server final : public Host {
 public:
  Server(net::Loop& loop, std::vector<net::Listener> listeners, Heap& heap, std::string_view heap_path,
         Settings settings, CacheEnvironment environment);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Waits for the replies that are under way. The heap can be closed after it.
  ~Server();

  [[nodiscard]] const Settings& settings() const override { return settings_; }
  [[nodiscard]] std::chrono::seconds uptime() const override;
  [[nodiscard]] std::uint64_t total(Counter counter) const override;
  void reset_totals() override;
  [[nodiscard]] std::uint64_t connection_count() const override { return roster_.size(); }
  void report_connections(StatSink sink) const override { roster_.report(sink, wall_clock()); }
  [[nodiscard]] unsigned verbosity() const override { return verbosity_.load(); }
  void set_verbosity(unsigned level) override { verbosity_.store(level); }
  [[nodiscard]] bool has_failed() const { return cache_.has_failed(); }
  /// Stops the loop.
  void request_stop() override { stop_bell_.ring(); }

 private:
  static constexpr auto counter_count = static_cast<std::size_t>(Counter::count);

  [[nodiscard]] std::uint64_t total_since_start(Counter counter) const;
  void accept_from(const net::Listener& listener);
  void welcome(net::Socket socket);
  void watch_listeners(bool accepts);
  void announce(std::string_view heap_path);

  Settings settings_;
  Clock::time_point start_ = Clock::now();
  std::atomic<unsigned> verbosity_;
  Cache cache_;
  Roster roster_;
  /// One for each worker, then the upkeep's, then the acceptor's.
  std::vector<Counters> counters_;
  std::array<std::atomic<std::uint64_t>, counter_count> totals_at_reset_{};

  std::vector<net::Listener> listeners_;
  std::vector<net::Watcher> watchers_;
  net::Timer accept_pause_;
  net::Doorbell stop_bell_;
  bool has_failed_to_accept_ = false;
  std::size_t next_worker_ = 0;

  std::vector<std::unique_ptr<Worker>> workers_;
  std::optional<Syncer> syncer_;
  UpkeepThread upkeep_;
};

}  // namespace perdure::server
