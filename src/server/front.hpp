#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string_view>
#include <vector>

#include "net/listener.hpp"
#include "net/loop.hpp"
#include "server/desk.hpp"
#include "server/host.hpp"
#include "server/roster.hpp"
#include "server/worker.hpp"

namespace perdure::server {

/// Takes the addresses in `settings`. Before the heap is opened, so that a port in use leaves nothing behind.
std::vector<net::Listener> bind_listeners(const Settings& settings);

/// A server's side towards its clients. It accepts connections on `loop`, and serves them on threads of its
/// own.
class Front final : public Host {
 public:
  Front(net::Loop& loop, std::vector<net::Listener> listeners, Settings settings, Log log);
  Front(const Front&) = delete;
  Front& operator=(const Front&) = delete;
  ~Front() = default;

  /// Listens, starts a worker at each desk, and logs that it serves `what`.
  void open(FunctionRef<std::unique_ptr<Desk>(Counters&)> make_desk, std::string_view what);
  /// Waits for the replies that are under way. After it no desk is used, but a connection may still be woken.
  void close();

  /// Tells them that the syncer has news.
  void notify_workers();
  /// For the work on the items that is no worker's. One thread at a time may add to them.
  Counters& background_counters() { return counters_[settings_.threads]; }

  [[nodiscard]] const Settings& settings() const override { return settings_; }
  [[nodiscard]] std::string_view version() const override;
  [[nodiscard]] std::chrono::seconds uptime() const override;
  [[nodiscard]] CpuTimes cpu_times() const override;
  [[nodiscard]] std::uint64_t total(Counter counter) const override;
  void reset_totals() override;
  [[nodiscard]] std::uint64_t connection_count() const override { return roster_.size(); }
  void report_connections(StatSink sink) const override { roster_.report(sink, wall_clock()); }
  [[nodiscard]] unsigned verbosity() const override { return verbosity_.load(); }
  void set_verbosity(unsigned level) override { verbosity_.store(level); }
  /// Stops the loop.
  void request_stop() override { stop_bell_.ring(); }

 private:
  static constexpr auto counter_count = static_cast<std::size_t>(Counter::count);

  [[nodiscard]] std::uint64_t total_since_start(Counter counter) const;
  void accept_from(const net::Listener& listener);
  void welcome(net::Socket socket);
  void watch_listeners(bool accepts);
  void announce(std::string_view what);

  net::Loop& loop_;
  Settings settings_;
  Log log_;
  Clock::time_point start_ = Clock::now();
  std::atomic<unsigned> verbosity_;
  Roster roster_;
  /// One for each worker, then the background's, then the acceptor's.
  std::vector<Counters> counters_;
  std::array<std::atomic<std::uint64_t>, counter_count> totals_at_reset_{};

  std::vector<net::Listener> listeners_;
  std::vector<net::Watcher> watchers_;
  net::Timer accept_pause_;
  net::Doorbell stop_bell_;
  bool has_failed_to_accept_ = false;
  std::size_t next_worker_ = 0;

  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace perdure::server
