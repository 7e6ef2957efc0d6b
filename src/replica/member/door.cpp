#include "replica/member/door.hpp"

namespace perdure::replica {
namespace {

constexpr std::size_t max_connections = 16384;
constexpr std::chrono::seconds longest_handshake{10};
constexpr std::chrono::seconds longest_client_silence{120};

/// Without the port, which differs at each try.
std::string host_of_peer(const net::Socket& socket) {
  const std::string address = net::Address::peer_of(socket.descriptor()).to_string();
  return address.substr(0, address.rfind(':'));
}

}  // namespace

std::vector<net::Listener> bind_door(const std::string& address, bool has_secret) {
  for (const net::Address& resolved : net::Address::resolve(address, 0)) {
    if (has_secret || resolved.is_local_only()) continue;
    fail(ErrorCode::invalid_argument,
         "other hosts can reach {}, so the cluster needs a secret. Give all members and clients the same "
         "secret file",
         address);
  }
  return net::Listener::bind_tcp({&address, 1}, 0);
}

Door::Connection::Connection(Door& door, net::Socket socket, std::uint64_t number)
    : link(std::move(socket), protocol, kib) {
  outlet->connection = number;
  watcher.emplace(door.loop_, link.socket().descriptor(),
                  [&door, this](net::Readiness readiness) { door.on_ready(*this, readiness); });
}

Door::Door(net::Loop& loop, std::vector<net::Listener> listeners, std::string secret, Host& host)
    : loop_(loop), secret_(std::move(secret)), host_(host), listeners_(std::move(listeners)) {
  for (const net::Listener& listener : listeners_) {
    listener.listen(SOMAXCONN);
    watchers_.emplace_back(loop, listener.descriptor(),
                           [this, &listener](net::Readiness) { accept_from(listener); });
  }
  watch_listeners(true);
}

void Door::watch_listeners(bool accepts) {
  for (net::Watcher& watcher : watchers_) watcher.watch({.can_read = accepts});
}

void Door::accept_from(const net::Listener& listener) {
  constexpr int max_at_once = 64;
  try {
    for (int count = 0; count < max_at_once; ++count) {
      std::optional<net::Socket> socket = listener.accept();
      if (!socket) return;
      if (connections_.size() >= max_connections)
        fail(ErrorCode::io, "a member takes {} connections", max_connections);
      auto connection = std::make_unique<Connection>(*this, *std::move(socket), ++last_number_);
      if (connection->challenge) connection->link.queue(connection->challenge->frame());
      list(*(connections_[last_number_] = std::move(connection)));
    }
  } catch (const std::exception& failure) {
    host_.complain(failure.what());
    watch_listeners(false);  // Until `tidy`.
  }
}

void Door::on_ready(Connection& connection, net::Readiness readiness) {
  list(connection);
  const bool is_held_back = !connection.challenge && host_.is_full();
  if (!readiness.can_read || connection.is_closing || is_held_back) return;
  try {
    const bool has_ended = connection.link.receive().has_ended;
    while (!connection.is_closing) {
      const std::optional<net::Frame> frame = connection.link.next();
      if (!frame) break;
      if (!connection.challenge) {
        host_.on_frame(connection.outlet, *frame);
      } else if (!greet(connection, *frame)) {
        return;
      }
    }
    if (has_ended) connection.is_closing = true;
  } catch (const Error& error) {
    host_.complain(format_text("refused a connection from {}: {}", host_of_peer(connection.link.socket()),
                               error.what()));
    dismiss(*connection.outlet, Kind::refusal, encode_refusal(error).bytes());
  } catch (const std::exception&) {
    connection.is_closing = true;
  }
}

bool Door::greet(Connection& connection, const net::Frame& frame) {
  if (!connection.challenge) return true;
  const Hello hello = connection.challenge->read_hello(frame, secret_);
  connection.link.queue(
      frame_of(Kind::welcome, connection.challenge->encode(host_.admit(hello), secret_).bytes()));
  connection.challenge.reset();
  if (hello.purpose == Purpose::client) {
    connection.link.set_max_received_bytes(max_requests_frame_bytes);
    connection.link.socket().give_up_after(longest_client_silence);
    return true;
  }
  // The caller sends nothing more until it has the welcome, and a new socket has room for that.
  connection.link.flush();
  connection.watcher.reset();
  net::Socket socket = std::move(connection.link).release();
  const std::uint64_t number = connection.outlet->connection;
  connections_.erase(number);
  try {
    host_.take_over(hello, std::move(socket));
  } catch (const std::exception& failure) {
    host_.complain(failure.what());
  }
  return false;
}

Door::Connection* Door::find(const Outlet& outlet) {
  const auto found = connections_.find(outlet.connection);
  return found == connections_.end() || found->second->is_closing ? nullptr : found->second.get();
}

void Door::list(Connection& connection) {
  if (!std::exchange(connection.is_listed, true)) listed_.push_back(connection.outlet->connection);
}

void Door::send(const Outlet& outlet, Kind kind, Bytes payload) {
  Connection* const connection = find(outlet);
  if (connection == nullptr) return;
  connection->link.queue(frame_of(kind, payload));
  connection->outlet->buffered_bytes.store(connection->link.unsent_bytes(), std::memory_order_relaxed);
  list(*connection);
}

void Door::dismiss(const Outlet& outlet, Kind kind, Bytes payload) {
  send(outlet, kind, payload);
  if (Connection* const connection = find(outlet)) connection->is_closing = true;
}

void Door::note_needs_leader(const Outlet& outlet) {
  if (Connection* const connection = find(outlet)) connection->needs_leader = true;
}

void Door::dismiss_needing_leader(Kind kind, Bytes payload) {
  for (const auto& [number, connection] : connections_) {
    if (connection->needs_leader) dismiss(*connection->outlet, kind, payload);
  }
}

void Door::flush() {
  flushing_.swap(listed_);
  const bool is_full = host_.is_full();
  for (const std::uint64_t number : flushing_) {
    const auto found = connections_.find(number);
    if (found == connections_.end()) continue;
    Connection& connection = *found->second;
    connection.is_listed = false;
    if (!connection.link.flush() || connection.is_closing) {
      connections_.erase(found);
      continue;
    }
    const std::size_t unsent_bytes = connection.link.unsent_bytes();
    connection.outlet->buffered_bytes.store(unsent_bytes, std::memory_order_relaxed);
    const bool is_held_back = is_full && !connection.challenge;
    if (is_held_back) list(connection);
    if (connection.watcher) {
      connection.watcher->watch(
          {!is_held_back && unsent_bytes <= Outlet::max_unsent_bytes, unsent_bytes != 0});
    }
  }
  flushing_.clear();
}

void Door::tidy() {
  watch_listeners(true);
  const Clock::time_point oldest = Clock::now() - longest_handshake;
  std::erase_if(connections_,
                [&](const auto& entry) { return entry.second->challenge && entry.second->start < oldest; });
}

}  // namespace perdure::replica
