#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "base/threads.hpp"
#include "net/link.hpp"
#include "net/listener.hpp"
#include "net/loop.hpp"
#include "replica/machine/entry.hpp"
#include "replica/wire/handshake.hpp"

namespace perdure::replica {

/// Throws `Error` for an address that other hosts can reach, unless there is a secret.
std::vector<net::Listener> bind_door(const std::string& address, bool has_secret);

/// A member's port. It greets all callers, hands those of other members on, and moves clients' frames. A
/// connection that sends anything malformed is closed. For the loop's thread.
class Door {
 public:
  class Host {
   public:
    /// Throws the reason for refusing the caller.
    virtual Welcome admit(const Hello& hello) = 0;
    /// Takes a connection that is not a client's.
    virtual void take_over(const Hello& hello, net::Socket socket) = 0;
    /// Throws if the frame is malformed.
    virtual void on_frame(const std::shared_ptr<Outlet>& outlet, const net::Frame& frame) = 0;
    /// If so, clients are not read until it no longer is.
    [[nodiscard]] virtual bool is_full() const = 0;
    virtual void complain(const std::string& line) = 0;

   protected:
    ~Host() = default;
  };

  Door(net::Loop& loop, std::vector<net::Listener> listeners, std::string secret, Host& host);

  // These do nothing if the connection has gone. What they send leaves with `flush`.
  void send(const Outlet& outlet, Kind kind, Bytes payload = {});
  /// Sends a last frame, and closes.
  void dismiss(const Outlet& outlet, Kind kind, Bytes payload);
  /// From here on `dismiss_needing_leader` includes this connection.
  void note_needs_leader(const Outlet& outlet);
  void dismiss_needing_leader(Kind kind, Bytes payload);

  /// Before the loop waits.
  void flush();
  /// Now and then. Closes connections that have not finished their handshake in time.
  void tidy();

 private:
  struct Connection {
    Connection(Door& door, net::Socket socket, std::uint64_t number);

    net::Link link;
    std::optional<net::Watcher> watcher;
    std::shared_ptr<Outlet> outlet = std::make_shared<Outlet>();
    /// Until the handshake has ended.
    std::optional<Challenge> challenge{std::in_place};
    Clock::time_point start = Clock::now();
    bool needs_leader = false;
    bool is_closing = false;
    bool is_listed = false;
  };

  Connection* find(const Outlet& outlet);
  void accept_from(const net::Listener& listener);
  void watch_listeners(bool accepts);
  void on_ready(Connection& connection, net::Readiness readiness);
  /// False if the connection has been handed on.
  bool greet(Connection& connection, const net::Frame& frame);
  void list(Connection& connection);

  net::Loop& loop_;
  std::string secret_;
  Host& host_;
  std::vector<net::Listener> listeners_;
  std::vector<net::Watcher> watchers_;
  std::unordered_map<std::uint64_t, std::unique_ptr<Connection>> connections_;
  std::uint64_t last_number_ = 0;
  /// Those that `flush` must look at.
  std::vector<std::uint64_t> listed_;
  std::vector<std::uint64_t> flushing_;
};

}  // namespace perdure::replica
