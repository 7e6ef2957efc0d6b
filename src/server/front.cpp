#include "server/front.hpp"

#include <sys/resource.h>

#include <string>
#include <utility>

#include "base/error.hpp"
#include "server/protocol/stats.hpp"

namespace perdure::server {
namespace {

constexpr std::chrono::milliseconds pause_without_descriptors{50};
/// Then the loop looks for signals again.
constexpr int max_accepts_per_turn = 64;

}  // namespace

std::vector<net::Listener> bind_listeners(const Settings& settings) {
  if (!settings.socket_path) return net::Listener::bind_tcp(settings.addresses, settings.port);
  std::vector<net::Listener> listeners;
  listeners.push_back(net::Listener::bind_path(*settings.socket_path, settings.socket_mode));
  return listeners;
}

Front::Front(net::Loop& loop, std::vector<net::Listener> listeners, Settings settings, Log log)
    : loop_(loop),
      settings_(std::move(settings)),
      log_(std::move(log)),
      verbosity_(settings_.verbosity),
      counters_(settings_.threads + 2),
      listeners_(std::move(listeners)),
      accept_pause_(loop, [this] { watch_listeners(true); }),
      stop_bell_(loop, [&loop] { loop.stop(); }) {
  settings_.port = listeners_.front().address().port();
}

void Front::open(FunctionRef<std::unique_ptr<Desk>(Counters&)> make_desk, std::string_view what) {
  for (const net::Listener& listener : listeners_) {
    listener.listen(settings_.backlog);
    watchers_.emplace_back(loop_, listener.descriptor(),
                           [this, &listener](net::Readiness /*readiness*/) { accept_from(listener); });
  }
  for (unsigned index = 0; index < settings_.threads; ++index) {
    workers_.push_back(std::make_unique<Worker>(make_desk(counters_[index])));
  }
  watch_listeners(true);
  announce(what);
}

void Front::close() {
  watchers_.clear();
  listeners_.clear();
  for (const auto& worker : workers_) worker->request_stop();
  for (const auto& worker : workers_) worker->join();
}

void Front::notify_workers() {
  for (const auto& worker : workers_) worker->notify();
}

void Front::announce(std::string_view what) {
  std::string places;
  for (const net::Listener& listener : listeners_) {
    const std::string place = listener.address().to_string();
    add_to_list(places, place);
    if (listener.address().is_local_only()) continue;
    log_(format_text("whoever can reach {} can read and change every item", place));
  }
  log_(format_text("serving {} on {}", what, places));
}

void Front::watch_listeners(bool accepts) {
  for (net::Watcher& watcher : watchers_) watcher.watch({.can_read = accepts});
}

void Front::accept_from(const net::Listener& listener) {
  try {
    for (int count = 0; count < max_accepts_per_turn; ++count) {
      std::optional<net::Socket> socket = listener.accept();
      if (!socket) break;
      welcome(std::move(*socket));
    }
    has_failed_to_accept_ = false;
  } catch (const std::exception& failure) {
    if (!std::exchange(has_failed_to_accept_, true)) log_(failure.what());
    watch_listeners(false);
    accept_pause_.start(pause_without_descriptors);
  }
}

void Front::welcome(net::Socket socket) {
  Counters& counters = counters_.back();
  const bool has_room = roster_.size() < settings_.max_connections;
  if (verbosity() > 0) {
    log_(format_text("{} a connection from {}", has_room ? "accepted" : "too many are open to accept",
                     net::Address::peer_of(socket.descriptor()).to_string()));
  }
  if (!has_room) {
    counters.add(Counter::rejected_connections);
    static_cast<void>(socket.send("ERROR Too many open connections\r\n"));
    return;
  }
  counters.add(Counter::total_connections);
  workers_[next_worker_++ % workers_.size()]->adopt(
      std::make_unique<Client>(roster_, std::move(socket), wall_clock()));
}

std::string_view Front::version() const { return protocol::server_version(); }

std::chrono::seconds Front::uptime() const {
  return std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start_);
}

CpuTimes Front::cpu_times() const {
  rusage process{};
  ::getrusage(RUSAGE_SELF, &process);
  const auto duration_of = [](const timeval& time) {
    return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
  };
  return {.user = duration_of(process.ru_utime), .system = duration_of(process.ru_stime)};
}

std::uint64_t Front::total_since_start(Counter counter) const {
  std::uint64_t sum = 0;
  for (const Counters& counters : counters_) sum += counters.get(counter);
  return sum;
}

std::uint64_t Front::total(Counter counter) const {
  const std::uint64_t at_reset = totals_at_reset_[static_cast<std::size_t>(counter)].load();
  return total_since_start(counter) - at_reset;
}

void Front::reset_totals() {
  for (std::size_t index = 0; index < counter_count; ++index) {
    totals_at_reset_[index].store(total_since_start(static_cast<Counter>(index)));
  }
}

}  // namespace perdure::server
