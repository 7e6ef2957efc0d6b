#include "server/server.hpp"

#include <string>
#include <utility>

#include "base/error.hpp"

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

Server::Server(net::Loop& loop, std::vector<net::Listener> listeners, Heap& heap, std::string_view heap_path,
               Settings settings, CacheEnvironment environment)
    : settings_(std::move(settings)),
      verbosity_(settings_.verbosity),
      cache_(heap, heap_path, settings_, std::move(environment)),
      counters_(settings_.threads + 2),
      listeners_(std::move(listeners)),
      accept_pause_(loop, [this] { watch_listeners(true); }),
      stop_bell_(loop, [&loop] { loop.stop(); }),
      upkeep_(cache_, counters_[settings_.threads]) {
  settings_.memory_limit_bytes = cache_.ledger().limit_bytes();
  settings_.port = listeners_.front().address().port();
  for (const net::Listener& listener : listeners_) {
    listener.listen(settings_.backlog);
    watchers_.emplace_back(loop, listener.descriptor(),
                           [this, &listener](net::Readiness /*readiness*/) { accept_from(listener); });
  }
  // It has no news before the first request, and so before all the workers are there.
  if (cache_.tickets() != nullptr) {
    syncer_.emplace(cache_, [this] {
      for (const auto& worker : workers_) worker->notify();
    });
  }
  for (unsigned index = 0; index < settings_.threads; ++index) {
    workers_.push_back(
        std::make_unique<Worker>(*this, cache_, syncer_ ? &*syncer_ : nullptr, counters_[index]));
  }
  watch_listeners(true);
  announce(heap_path);
}

Server::~Server() {
  watchers_.clear();
  listeners_.clear();
  // The workers' threads end before the syncer, whose thread ends before the workers do.
  for (const auto& worker : workers_) worker->request_stop();
  for (const auto& worker : workers_) worker->join();
}

void Server::announce(std::string_view heap_path) {
  std::string places;
  for (const net::Listener& listener : listeners_) {
    const std::string place = listener.address().to_string();
    places += (places.empty() ? "" : ", ") + place;
    if (listener.address().is_local_only()) continue;
    cache_.log(format_text("whoever can reach {} can read and change every item", place));
  }
  cache_.log(format_text("serving {} ({} items, limit {}, durability {}) on {}", heap_path,
                         cache_.items().size(), format_size(settings_.memory_limit_bytes),
                         syncer_ ? "sync" : "epoch", places));
}

void Server::watch_listeners(bool accepts) {
  for (net::Watcher& watcher : watchers_) watcher.watch({.can_read = accepts});
}

void Server::accept_from(const net::Listener& listener) {
  try {
    for (int count = 0; count < max_accepts_per_turn; ++count) {
      std::optional<net::Socket> socket = listener.accept();
      if (!socket) break;
      welcome(std::move(*socket));
    }
    has_failed_to_accept_ = false;
  } catch (const std::exception& failure) {
    if (!std::exchange(has_failed_to_accept_, true)) cache_.log(failure.what());
    watch_listeners(false);
    accept_pause_.start(pause_without_descriptors);
  }
}

void Server::welcome(net::Socket socket) {
  Counters& counters = counters_.back();
  const bool has_room = roster_.size() < settings_.max_connections;
  if (verbosity() > 0) {
    cache_.log(format_text("{} a connection from {}", has_room ? "accepted" : "too many are open to accept",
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

std::chrono::seconds Server::uptime() const {
  return std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start_);
}

std::uint64_t Server::total_since_start(Counter counter) const {
  std::uint64_t sum = 0;
  for (const Counters& counters : counters_) sum += counters.get(counter);
  return sum;
}

std::uint64_t Server::total(Counter counter) const {
  const std::uint64_t at_reset = totals_at_reset_[static_cast<std::size_t>(counter)].load();
  return total_since_start(counter) - at_reset;
}

void Server::reset_totals() {
  for (std::size_t index = 0; index < counter_count; ++index) {
    totals_at_reset_[index].store(total_since_start(static_cast<Counter>(index)));
  }
}

}  // namespace perdure::server
