#pragma once

#include <functional>

#include "base/threads.hpp"
#include "replica/member/copying.hpp"
#include "replica/member/home.hpp"

namespace perdure::replica {

/// Gets its member a seat and keeps an eye on it, on a thread of its own. In turn it finds or founds a
/// cluster, sees that the heap has the cluster's state, and asks for a vote.
class Steward {
 public:
  /// `on_ready` means that the log can be opened. Both are called on its thread.
  Steward(Home& home, CatchUp& catch_up, std::function<void()> on_ready,
          std::function<void(std::exception_ptr)> on_failure);

  void start();
  void stop() { thread_.stop(); }

 private:
  /// Returns how long to rest.
  Clock::duration step();
  void seek_cluster();
  void found(const std::vector<Answer>& peers);
  void join(const Answer& member);
  void seek_state();
  void seek_vote();
  /// Nothing if no leader has answered.
  std::optional<Answer> ask(Question::Topic topic, const Uuid& cluster, std::vector<std::string> addresses);

  Home& home_;
  CatchUp& catch_up_;
  std::function<void()> on_ready_;
  std::function<void(std::exception_ptr)> on_failure_;
  std::uint64_t known_term_ = 0;
  RepeatingThread thread_;
};

}  // namespace perdure::replica
