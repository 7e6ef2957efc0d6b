#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <utility>

#include "net/socket.hpp"
#include "server/store.hpp"

namespace perdure::server {

/// The open connections of all threads, for `-c` and `stats conns`.
class Roster {
 public:
  struct Entry {
    Entry(const net::Socket& socket, UnixTime now);

    int descriptor;
    std::atomic<UnixTime> last_active;
  };

  /// A connection's place on the roster. It ends before the socket is closed.
  class Seat {
   public:
    Seat(Roster& roster, const net::Socket& socket, UnixTime now);
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat();

    void note_activity(UnixTime now) { entry_->last_active.store(now, std::memory_order_relaxed); }

   private:
    Roster& roster_;
    std::list<Entry>::iterator entry_;
  };

  [[nodiscard]] std::uint64_t size() const;
  void report(StatSink sink, UnixTime now) const;

 private:
  mutable std::mutex mutex_;
  std::list<Entry> entries_;
};

/// An accepted connection, which counts from that moment on.
struct Client {
  Client(Roster& roster, net::Socket accepted, UnixTime now)
      : socket(std::move(accepted)), seat(roster, socket, now) {}

  net::Socket socket;
  Roster::Seat seat;
};

}  // namespace perdure::server
