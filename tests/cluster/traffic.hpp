#pragma once

#include <atomic>
#include <future>
#include <vector>

#include "cluster/dice.hpp"
#include "cluster/request_history.hpp"

namespace perdure::testing {

/// Paced clients on threads of their own. They contend for a few keys, where each compare-and-swap builds on
/// what its client last saw, so that an update that is applied twice contradicts some reply. They also put
/// keys that nothing overwrites, so that a lost write stays lost.
class Traffic {
 public:
  Traffic(RequestHistory& history, const replica::ClientOptions& options, Dice& dice,
          std::chrono::microseconds longest_rest);
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;
  ~Traffic() { is_stopping_ = true; }

  /// Throws what has stopped a client, if anything has.
  void check();
  /// Waits for the requests under way, and checks.
  void stop();

 private:
  std::atomic<bool> is_stopping_ = false;
  std::vector<std::shared_future<void>> clients_;
};

}  // namespace perdure::testing
