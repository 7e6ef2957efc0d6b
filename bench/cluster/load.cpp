#include "cluster/load.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "harness/usage.hpp"
#include "servers/client.hpp"

namespace perdure::bench {
namespace {

constexpr unsigned loading_depth = 256;
/// Longer than an epoch of Perdure's, and than etcd's interval between commits of its store.
constexpr double deferred_work_seconds = 0.12;

double cpu_seconds_of(const std::vector<pid_t>& processes) {
  double seconds = 0;
  for (const pid_t process : processes) seconds += other_threads_cpu_seconds(process);
  return seconds;
}

/// Returns for how many seconds they were still busy.
double wait_until_all_quiet(const std::vector<pid_t>& processes) {
  sleep_seconds(deferred_work_seconds);
  double seconds = 0;
  for (const pid_t process : processes) seconds += wait_until_quiet(process);
  return seconds;
}

}  // namespace

TurnResult charge_turn(const std::vector<pid_t>& processes, const std::function<TurnResult()>& turn) {
  const double members_before = cpu_seconds_of(processes);
  const double clients_before = other_threads_cpu_seconds();
  TurnResult result = turn();
  result.server.generator_cpu_seconds = std::max(0.0, other_threads_cpu_seconds() - clients_before);
  result.drain_seconds = wait_until_all_quiet(processes);
  result.server.cpu_seconds = cpu_seconds_of(processes) - members_before;
  return result;
}

ClusterLoad::ClusterLoad(const Members& members, std::uint64_t keys) : members_(members), keys_(keys) {
  prctl(PR_SET_NAME, "generator");  // Or a profile would mix it with the members.
}

void ClusterLoad::load(std::uint64_t count) {
  std::uint64_t index = 0;
  const auto each_key = [&]() -> std::optional<Operation> {
    if (index == count) return std::nullopt;
    return Operation{Operation::Kind::put, key_at(index++), 0};
  };
  explained(members_, [&] {
    std::vector<double> ignored;
    connect(1);
    exchange(0, each_key, loading_depth, ignored);
    wait_until_all_quiet(members_.ids());
  });
  is_loading_ = false;
}

TurnResult ClusterLoad::run(const Turn& turn) {
  return explained(members_, [&] {
    Turn threaded = turn;
    threaded.threads = connect(turn.traffic.connections);
    return charge_turn(members_.ids(), [&] { return run_clients(threaded); });
  });
}

TurnResult ClusterLoad::run_clients(const Turn& turn) {
  std::vector<std::vector<double>> latencies_ms(turn.threads);
  std::atomic<unsigned> next_thread = 0;
  TurnResult result =
      run_threads(keys_, turn, {}, [&](OperationStream stream, const std::atomic<bool>& stop) {
        bool has_begun = false;  // Even the shortest turn has a rate.
        const auto until_stopped = [&]() -> std::optional<Operation> {
          if (std::exchange(has_begun, true) && stop.load(std::memory_order_relaxed)) return std::nullopt;
          return stream.next();
        };
        const unsigned thread = next_thread++;
        return exchange(thread, until_stopped, turn.traffic.depth, latencies_ms[thread]);
      });
  std::vector<double> all_ms;
  for (const std::vector<double>& some : latencies_ms) all_ms.insert(all_ms.end(), some.begin(), some.end());
  add_latencies(std::move(all_ms), result.server);
  return result;
}

}  // namespace perdure::bench
