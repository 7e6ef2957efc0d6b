#include "server/worker.hpp"

#include <chrono>
#include <utility>

#include "base/format.hpp"
#include "base/threads.hpp"

namespace perdure::server {
namespace {

constexpr std::chrono::milliseconds pause_for_disk{1};
constexpr std::chrono::milliseconds longest_gathering{1};
/// For clients that do not read their last replies.
constexpr std::chrono::milliseconds longest_stop{1000};

}  // namespace

Worker::Worker(std::unique_ptr<Desk> desk)
    : desk_(std::move(desk)),
      doorbell_(loop_, [this] { answer_doorbell(); }),
      round_end_(loop_, [this] { end_round(); }),
      pause_(loop_,
             [this] {
               resume_parked();
               end_round();
             }),
      stop_deadline_(loop_, [this] { loop_.stop(); }),
      thread_(start_background_thread("perdure-worker", [this] {
        loop_.run();
        connections_.clear();
      })) {}

void Worker::adopt(std::unique_ptr<Client> client) {
  {
    const std::lock_guard lock(mutex_);
    arrivals_.push_back(std::move(client));
  }
  doorbell_.ring();
}

void Worker::request_stop() {
  is_asked_to_stop_.store(true);
  doorbell_.ring();
}

void Worker::join() {
  if (!thread_.joinable()) return;
  request_stop();
  thread_.join();
}

void Worker::wake(Connection* connection) {
  {
    const std::lock_guard lock(mutex_);
    woken_.push_back(connection);
  }
  doorbell_.ring();
}

void Worker::answer_doorbell() {
  std::vector<std::unique_ptr<Client>> arrivals;
  std::vector<Connection*> woken;
  {
    const std::lock_guard lock(mutex_);
    arrivals.swap(arrivals_);
    woken.swap(woken_);
  }
  for (Connection* const connection : woken) {
    if (connections_.contains(connection)) give_turn(*connection, {});
  }
  for (std::unique_ptr<Client>& client : arrivals) welcome(std::move(client));
  if (is_stopping_ || !is_asked_to_stop_.load()) return;
  is_stopping_ = true;
  stop_deadline_.start(longest_stop);
  for (auto& [connection, served] : connections_) {
    connection->wind_down();
    if (!std::exchange(served.is_parked, true)) parked_.push_back(connection);
  }
  resume_parked();
}

void Worker::welcome(std::unique_ptr<Client> client) {
  try {
    auto connection = std::make_unique<Connection>(
        *desk_, loop_, std::move(client),
        [this](Connection& ready, net::Readiness how) {
          has_served_ = true;
          give_turn(ready, how);
        },
        [this](Connection* woken) { wake(woken); });
    Connection* const key = connection.get();
    connections_.emplace(key, Served{std::move(connection)});
  } catch (const std::exception& failure) {
    desk_->log(format_text("cannot serve a new connection: {}", failure.what()));
  }
}

void Worker::give_turn(Connection& connection, net::Readiness readiness) {
  const Connection::Need need = connection.take_turn(readiness);
  if (need == Connection::Need::nothing) return;
  if (need == Connection::Need::end) {
    connections_.erase(&connection);
    return;
  }
  if (need == Connection::Need::pause) pause_.start(pause_for_disk);
  if (!std::exchange(connections_.at(&connection).is_parked, true)) parked_.push_back(&connection);
}

void Worker::resume_parked() {
  resuming_.swap(parked_);
  for (Connection* const connection : resuming_) {
    const auto found = connections_.find(connection);
    if (found != connections_.end() && std::exchange(found->second.is_parked, false))
      give_turn(*connection, {});
  }
  resuming_.clear();
}

/// A sync costs as much as many requests. So while sockets keep this thread busy, it lets a group gather.
void Worker::ask_for_sync() {
  const bool is_busy = std::exchange(has_served_, false);
  if (desk_->wanted_ticket == 0) return;
  const Clock::time_point now = Clock::now();
  if (!gathering_since_) gathering_since_ = now;
  if (is_busy && 2 * parked_.size() < connections_.size() && now < *gathering_since_ + longest_gathering) {
    return doorbell_.ring();  // For another round at once, which shows whether more has come.
  }
  gathering_since_.reset();
  desk_->syncer->request(std::exchange(desk_->wanted_ticket, 0));
}

void Worker::end_round() {
  if (Syncer* const syncer = desk_->syncer) {
    for (bool has_news = true; has_news;) {
      // Say "waiting" and then look: news that comes between either is seen here, or rings the doorbell.
      awaits_sync_.store(!parked_.empty());
      ask_for_sync();
      const bool has_failed = syncer->has_failed();
      const Ticket durable = syncer->durable();
      has_news = !parked_.empty() && (durable != seen_durable_ || has_failed != has_seen_failure_);
      seen_durable_ = durable;
      has_seen_failure_ = has_failed;
      if (has_news) resume_parked();
    }
  }
  if (is_stopping_ && connections_.empty()) loop_.stop();
}

}  // namespace perdure::server
