// The time from SIGKILL of the leader to the next acknowledged write.

#include <fmt/core.h>
#include <perdure/replica/map.hpp>
#include <perdure/replica/member.hpp>

#include <csignal>

#include "cluster/item_text.hpp"
#include "cluster/perdure_cluster.hpp"
#include "harness/child.hpp"
#include "harness/statistics.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

struct Failover {
  std::size_t killed = 0;
  double seconds = 0;
};

/// One client writes and reads in turn. After `busy_seconds` it kills the leader, and goes on.
Failover time_failover(const PerdureCluster& cluster, double busy_seconds, std::uint64_t stamp) {
  replica::MapClient client(cluster.client_options());
  ItemText items(cluster_value_bytes);
  const auto put = [&](std::uint64_t key) { client.put(items.key(key), items.value(key, stamp)); };
  const auto check = [&](std::uint64_t key) {
    if (client.get(items.key(key)) != items.value(key, stamp)) throw_wrong_answer("get", key);
  };

  std::uint64_t key = 0;
  Failover failover{.killed = cluster.await_leader()};
  // An election meanwhile would make the kill hit a follower.
  for (std::size_t leader = cluster_size; leader != failover.killed;
       failover.killed = cluster.await_leader()) {
    leader = failover.killed;
    for (const Stopwatch watch; watch.seconds() < busy_seconds; ++key) {
      put(key);
      check(key);
    }
  }
  put(key);

  const Stopwatch watch;
  check_call(kill(cluster.members()[failover.killed].id(), SIGKILL), "kill the leader");
  put(key + 1);
  failover.seconds = watch.seconds();
  check(key);
  check(key + 1);
  return failover;
}

}  // namespace

void run_cluster_failover(const Settings& settings, Report& report) {
  PerdureCluster cluster(PerdureCluster::Kind::map, settings);
  replica::MemberOptions options;
  options.set(cluster.options());
  const double timeout_ms = to_ms(options.election_timeout);
  const unsigned kills = settings.rounds.value_or(21);
  show_progress(fmt::format("cluster_failover: {} kills", kills));
  cluster.start_all();

  std::vector<double> failover_ms;
  Random random(kills);
  for (unsigned trial = 0; trial < kills; ++trial) {
    // It varies, so that kills fall at all moments between two of the members' ticks.
    const double busy_seconds = settings.seconds(0.2 + 0.3 * random.fraction());
    const Failover failover =
        in_child("generator", [&] { return time_failover(cluster, busy_seconds, trial); });
    failover_ms.push_back(failover.seconds * 1000);
    cluster.start(failover.killed);
  }

  const double median_ms = quantile(failover_ms, 0.5);
  const double worst_ms = quantile(failover_ms, 1);
  report.add_table({"cluster_failover",
                    "from SIGKILL of the leader to the next acknowledged write",
                    {{{"kills", std::uint64_t{kills}},
                      {"election_timeout_ms", timeout_ms},
                      {"median_ms", median_ms},
                      {"worst_ms", worst_ms},
                      {"median_timeouts", median_ms / timeout_ms},
                      {"worst_timeouts", worst_ms / timeout_ms},
                      {"trial_ms", failover_ms}}}});
  report.require_at_most("Leader killed to next write, median (election timeouts)", median_ms / timeout_ms,
                         3);
}

}  // namespace perdure::bench
