// Operations a second of three members: against etcd with waiting clients, and against bare libraft with
// pipelined ones.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cluster/bare_raft.hpp"
#include "cluster/etcd.hpp"
#include "cluster/item_text.hpp"
#include "cluster/perdure_loads.hpp"
#include "harness/statistics.hpp"
#include "replica/services/map_request.hpp"
#include "suites/lineup.hpp"
#include "suites/server_lineup.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

// What the targets apply to.
constexpr unsigned target_write_percent = 50;
constexpr unsigned waiting_clients = 64;

constexpr unsigned pipelined_clients = 4;

/// Clusters, loaded and ready for turns.
class ClusterLineup {
 public:
  ClusterLineup(std::string name, const Settings& settings)
      : name_(std::move(name)),
        settings_(settings),
        value_bytes_(settings.value_bytes_or({cluster_value_bytes}).front()) {}

  void add_perdure(const std::string& system, PerdureCluster::Kind kind, Traffic traffic) {
    PerdureCluster& cluster = perdure_.emplace_back(kind, settings_);
    cluster.start_all();
    const auto make = kind == PerdureCluster::Kind::map ? make_map_load : make_cache_load;
    add(system, traffic, settings_.cluster_keys,
        [&] { return make(cluster, settings_.cluster_keys, value_bytes_); });
  }

  /// One cluster, with a system for each way to spread the clients over connections. Returns their names.
  std::vector<std::string> add_etcd(unsigned clients) {
    etcd_.emplace(settings_.directory);
    std::vector<std::string> systems;
    for (const unsigned connections : {clients, 4U, 1U}) {
      if (!systems.empty() && (connections >= clients || clients % connections != 0)) continue;
      const std::uint64_t keys_to_load = systems.empty() ? settings_.cluster_keys : 0;
      add(systems.emplace_back(fmt::format("etcd-{}", connections)), {connections, clients / connections},
          keys_to_load, [&] { return etcd_->make_load(settings_.cluster_keys, value_bytes_); });
    }
    return systems;
  }

  void add_bare_raft() {
    ItemText items(value_bytes_);
    const replica::services::MapRequest put{
        .operation = replica::services::MapOperation::put, .key = items.key(0), .value = items.value(0, 0)};
    bare_raft_.emplace(settings_.directory, put.encode().size());
    add("libraft", {}, 0, [&] { return bare_raft_->make_load(); });
  }

  void describe(Report& report) const {
    if (!descriptions_.empty()) report.add_facts(name_ + "_systems", descriptions_);
  }

  Results run(unsigned write_percent) {
    show_progress(fmt::format("{}: {}% writes", name_, write_percent));
    return contest_.run([&](const std::string& system, unsigned round, const Results&) {
      const Turn turn = server_turn(write_percent, traffic_.at(system), settings_.seconds(2));
      return round < settings_.rounds.value_or(5) ? std::optional(turn) : std::nullopt;
    });
  }

 private:
  void add(const std::string& system, Traffic traffic, std::uint64_t keys_to_load,
           const Contest::MakeSystem& make) {
    show_progress(fmt::format("{}: starting {}", name_, system));
    traffic_[system] = traffic;
    descriptions_.emplace_back(system, contest_.add(system, make, keys_to_load));
  }

  std::string name_;
  const Settings& settings_;
  unsigned value_bytes_;
  Facts descriptions_;
  std::map<std::string, Traffic> traffic_;
  // They outlive their clients.
  std::deque<PerdureCluster> perdure_;
  std::optional<EtcdCluster> etcd_;
  std::optional<BareRaftCluster> bare_raft_;
  Contest contest_;
};

Facts cluster_row(unsigned write_percent, const Series& series, const Results& results) {
  Facts row{{"write_percent", std::uint64_t{write_percent}}};
  append_comparison(row, series, results.find("perdure"));
  row.insert(row.end(),
             {{"members_cpu_us", cpu_us_per_request(series)},
              {"clients_cpu_us", cpu_us_per_request(series, &ServerFigures::generator_cpu_seconds)}});
  return row;
}

double median_over_rounds(const Series& series, double ServerFigures::* figure) {
  return quantile(by_round(series, [&](const TurnResult& turn) { return turn.server.*figure; }), 0.5);
}

std::vector<double> write_rates(const Series& series) {
  return by_round(series,
                  [](const TurnResult& turn) { return static_cast<double>(turn.writes) / turn.seconds; });
}

}  // namespace

void run_cluster_etcd(const Settings& settings, Report& report) {
  const unsigned clients = settings.clients.value_or(waiting_clients);
  ClusterLineup lineup("cluster_etcd", settings);
  std::vector<std::string> rivals;
  for (const std::string& system : settings.chosen_systems({"perdure", "etcd", "perdure-memcached"})) {
    if (system != "etcd") {
      const auto kind = system == "perdure" ? PerdureCluster::Kind::map : PerdureCluster::Kind::memcached;
      lineup.add_perdure(system, kind, {clients, 1});
    } else if (is_etcd_installed()) {
      rivals = lineup.add_etcd(clients);
    } else {
      report.add_facts("etcd_skipped",
                       {{"reason", "there is no etcd in PATH; run scripts/packages.sh etcd"}});
    }
  }
  lineup.describe(report);

  Table table{
      "cluster_etcd",
      fmt::format("{} clients, on N connections in etcd-N; ratio is perdure's rate over the row's", clients)};
  for (const unsigned write_percent : settings.write_percents_or({target_write_percent})) {
    const Results results = lineup.run(write_percent);
    for (const Series& series : results.series) {
      Facts& row = table.rows.emplace_back(cluster_row(write_percent, series, results));
      row.insert(row.end(), {{"median_ms", median_over_rounds(series, &ServerFigures::latency_median_ms)},
                             {"p99_ms", median_over_rounds(series, &ServerFigures::latency_p99_ms)}});
    }
    const std::optional<double> ratio = ratio_to_fastest(results, "perdure", rivals);
    if (ratio && clients == waiting_clients && write_percent == target_write_percent) {
      report.require_at_least("Cluster throughput, 64 clients, against etcd", *ratio, 5);
    }
  }
  report.add_table(std::move(table));
}

void run_cluster_pipelined(const Settings& settings, Report& report) {
  // By default, as many operations in flight as libraft has.
  const unsigned clients = settings.clients.value_or(pipelined_clients);
  const unsigned depth =
      settings.depths_or({bare_entries_in_flight * bare_operations_per_entry / clients}).front();
  ClusterLineup lineup("cluster_pipelined", settings);
  for (const std::string& system : settings.chosen_systems({"perdure", "libraft"})) {
    system == "perdure" ? lineup.add_perdure(system, PerdureCluster::Kind::map, {clients, depth})
                        : lineup.add_bare_raft();
  }
  lineup.describe(report);

  Table table{
      "cluster_pipelined",
      fmt::format("{} clients of depth {}; libraft only writes; ratios are perdure's rates over the row's",
                  clients, depth)};
  for (const unsigned write_percent : settings.write_percents_or({target_write_percent, 100})) {
    const Results results = lineup.run(write_percent);
    const Series* const ours = results.find("perdure");
    for (const Series& series : results.series) {
      Facts& row = table.rows.emplace_back(cluster_row(write_percent, series, results));
      row.emplace_back("writes_per_s", quantile(write_rates(series), 0.5));
      row.emplace_back("writes_ratio",
                       ours != nullptr && ours != &series
                           ? Value(paired_ratio(write_rates(*ours), write_rates(series)).median)
                           : Value());
    }
    const std::optional<double> ratio = ratio_to_fastest(results, "perdure", {"libraft"});
    if (ratio && write_percent == target_write_percent) {
      report.require_at_least("Cluster throughput, pipelined, against bare libraft", *ratio, 0.5);
    }
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
