#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "cluster/members.hpp"
#include "harness/system.hpp"
#include "servers/generator.hpp"

namespace perdure::bench {

/// Runs a turn, and then waits until the processes are quiet. Adds their CPU time, and the caller's threads'.
TurnResult charge_turn(const std::vector<pid_t>& processes, const std::function<TurnResult()>& turn);

/// A cluster's clients as a `System`. They talk to the leader, and check every reply. Make it in a child
/// process: it starts threads.
class ClusterLoad : public System {
 public:
  /// Stores the first `count` keys. Of several loads on one cluster, only the first needs to.
  void load(std::uint64_t count) final;
  TurnResult run(const Turn& turn) final;

 protected:
  using Source = LoadGenerator::Source;

  ClusterLoad(const Members& members, std::uint64_t keys);

  [[nodiscard]] bool is_loading() const { return is_loading_; }

  /// Waits for a leader, and makes ready `count` connections to it. Returns how many threads drive them.
  virtual unsigned connect(unsigned count) = 0;
  /// Keeps up to `depth` requests in flight on each of the thread's connections, until `source` runs dry.
  virtual Tally exchange(unsigned thread, const Source& source, unsigned depth,
                         std::vector<double>& latencies_ms) = 0;

 private:
  TurnResult run_clients(const Turn& turn);

  const Members& members_;
  KeySpace keys_;
  bool is_loading_ = true;
};

}  // namespace perdure::bench
