#pragma once

// How a member that the log no longer reaches catches up. The leader sends one durable epoch of its heap, a
// chunk at a time, and then each entry that it has applied since. The entries go on until the receiver is
// back in the log, so a copy ends however long it takes and however often the log is trimmed meanwhile.
//
// Until then the receiver takes no snapshot from the leader, and so vouches for nothing that it lacks.

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "base/tasks.hpp"
#include "replica/member/home.hpp"

namespace perdure::replica {

/// The sending side. For one thread.
class Donor {
 public:
  explicit Donor(Home& home) : home_(home) {}
  Donor(const Donor&) = delete;
  Donor& operator=(const Donor&) = delete;
  ~Donor();

  /// Ends any earlier copy to the same member.
  void start(const Seat& receiver, net::Socket socket);

 private:
  void send(net::Channel& channel);

  Home& home_;
  std::map<MemberId, std::weak_ptr<net::Channel>> channels_;
  Tasks tasks_;
};

/// The receiving side. Any thread may call any member.
class CatchUp {
 public:
  /// Both are called on its own thread. `on_progress` follows each move of the machine.
  CatchUp(Home& home, std::function<void()> on_progress, std::function<void(std::exception_ptr)> on_failure);
  CatchUp(const CatchUp&) = delete;
  CatchUp& operator=(const CatchUp&) = delete;
  ~CatchUp() { stop(); }

  /// Does nothing if one is under way.
  void start(const std::string& donor);
  [[nodiscard]] bool is_running() const { return is_running_; }
  /// Costs one load if none is under way.
  void cancel();
  void stop();

 private:
  void run(const std::string& donor);
  void receive(net::Channel& channel, const std::string& donor);
  Bytes await(net::Channel& channel, Kind kind) const;

  Home& home_;
  std::function<void()> on_progress_;
  std::function<void(std::exception_ptr)> on_failure_;
  Home::Copying copying_;

  std::atomic<bool> is_running_ = false;
  std::mutex mutex_;
  std::condition_variable cancelled_;
  bool is_cancelled_ = false;
  bool is_stopping_ = false;
  std::unique_ptr<net::Channel> channel_;
  std::thread thread_;
};

}  // namespace perdure::replica
