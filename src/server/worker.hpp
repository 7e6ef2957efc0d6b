#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>
#include <vector>

#include "net/loop.hpp"
#include "server/connection.hpp"

namespace perdure::server {

/// A thread with an event loop, which serves the connections that it is given. Any thread may call it.
class Worker {
 public:
  explicit Worker(std::unique_ptr<Desk> desk);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { join(); }

  void adopt(std::unique_ptr<Client> client);

  /// Tells it that the syncer has news.
  void notify() {
    if (awaits_sync_.load()) doorbell_.ring();
  }

  /// Makes it serve no more requests, and give the replies that are under way a moment to go out.
  void request_stop();
  void join();

 private:
  struct Served {
    std::unique_ptr<Connection> connection;
    bool is_parked = false;
  };

  void wake(Connection* connection);
  void answer_doorbell();
  void welcome(std::unique_ptr<Client> client);
  void give_turn(Connection& connection, net::Readiness readiness);
  void resume_parked();
  void ask_for_sync();
  void end_round();

  std::unique_ptr<Desk> desk_;
  net::Loop loop_;
  net::Doorbell doorbell_;
  net::RoundEnd round_end_;
  net::Timer pause_;
  net::Timer stop_deadline_;
  std::unordered_map<Connection*, Served> connections_;
  /// Those that wait for something other than their socket. Some may have ended since.
  std::vector<Connection*> parked_;
  std::vector<Connection*> resuming_;
  std::optional<Clock::time_point> gathering_since_;
  bool has_served_ = false;  ///< Whether a socket was ready in this round.
  Ticket seen_durable_ = 0;
  bool has_seen_failure_ = false;
  bool is_stopping_ = false;

  std::atomic<bool> awaits_sync_ = false;
  std::atomic<bool> is_asked_to_stop_ = false;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Client>> arrivals_;
  /// Some may have ended since.
  std::vector<Connection*> woken_;
  std::thread thread_;
};

}  // namespace perdure::server
