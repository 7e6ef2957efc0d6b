// The time and the memory that it takes to add a member to a cluster with a large heap, under writes.

#include <fmt/core.h>
#include <perdure/map.hpp>
#include <perdure/replica/cluster.hpp>

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "cluster/item_text.hpp"
#include "cluster/perdure_cluster.hpp"
#include "cluster/steady_writer.hpp"
#include "harness/child.hpp"
#include "harness/statistics.hpp"
#include "harness/usage.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

constexpr unsigned catch_up_value_bytes = 1024;
constexpr double catch_up_writes_per_s = 2000;
constexpr double catch_up_patience_seconds = 600;

struct FilledHeap {
  std::uint64_t keys = 0;
  std::uint64_t size_bytes = 0;
};

/// A member's addition. Sizes are of resident memory.
struct Join {
  bool has_completed = false;
  bool is_equal = false;
  double seconds = 0;
  double writes_per_s = 0;
  double write_p99_ms = 0;
  double worst_write_ms = 0;
  /// The most by which any older member grew.
  double sender_extra_mib = 0;
  double copying_peak_mib = 0;
  /// Above the heap's size.
  double receiver_extra_mib = 0;
};

/// The last member is the new one.
class CatchUpBench {
 public:
  explicit CatchUpBench(const Settings& settings)
      : settings_(settings),
        value_bytes_(settings.value_bytes_or({catch_up_value_bytes}).front()),
        cluster_(PerdureCluster::Kind::map, settings, 1) {
    check_disk_space();
    show_progress(fmt::format("cluster_catch_up: filling {} MiB", settings.catch_up_mib));
    heap_ = in_child("perdure", [&] { return fill(); });
    cluster_.start(0);
    // A heap loads as it is read, and a comparison reads all of it. That is no cost of a copy.
    in_child("generator", [&] {
      std::ignore = cluster_.await_leader();
      std::ignore = compares_equal();
    });
  }

  [[nodiscard]] const FilledHeap& heap() const { return heap_; }
  [[nodiscard]] std::size_t members() const { return cluster_.members().size(); }

  /// In a full cluster it takes the place of the last that was added.
  Join add_member(std::uint64_t seed) {
    if (members() == cluster_size) {
      in_child("generator", [&] { administrator().remove(newest().address()); });
      cluster_.members().drop_last();
    }
    in_child("generator", [&] { std::ignore = cluster_.await_leader(); });
    cluster_.members().add();
    show_progress(fmt::format("cluster_catch_up: adding member {}", members()));
    cluster_.start(members() - 1);
    return in_child("generator",
                    [&] { return explained(cluster_.members(), [&] { return watch_join(seed); }); });
  }

 private:
  [[nodiscard]] const MemberProcess& newest() const { return cluster_.members()[members() - 1]; }
  [[nodiscard]] replica::Cluster administrator() const { return replica::Cluster(cluster_.client_options()); }

  void check_disk_space() const {
    // One more than the members keep, for their logs.
    const std::uint64_t needed_mib = (cluster_size + 1) * settings_.catch_up_mib;
    const std::uint64_t free_mib = std::filesystem::space(settings_.directory).available >> 20;
    if (free_mib >= needed_mib) return;
    throw std::runtime_error(fmt::format(
        "cluster-catch-up needs {} MiB under {}, which has {} free. Change --dir or --catch-up-mib",
        needed_mib, settings_.directory.string(), free_mib));
  }

  /// Directly, which is much faster than through a cluster.
  [[nodiscard]] FilledHeap fill() const {
    Heap heap = Heap::open(newest().data_directory(), settings_.heap_options);
    Map& map = heap.root<Map>("default");
    ItemText items(value_bytes_);
    const std::uint64_t keys_per_step = (std::uint64_t{1} << 20) / value_bytes_;
    FilledHeap filled;
    do {
      for (const std::uint64_t end = filled.keys + keys_per_step; filled.keys < end; ++filled.keys) {
        const std::uint64_t key = key_at(filled.keys);
        map.put(items.key(key), items.value(key, 0));
      }
      filled.size_bytes = heap.stats().heap_bytes;
    } while (filled.size_bytes < settings_.catch_up_mib << 20);
    heap.compact();
    heap.close();
    return filled;
  }

  [[nodiscard]] Join watch_join(std::uint64_t seed) const {
    std::vector<pid_t> senders = cluster_.members().ids();
    senders.pop_back();
    std::vector<double> before_mib;
    for (const pid_t sender : senders) {
      wait_until_quiet(sender);
      reset_peak_resident_bytes(sender);
      before_mib.push_back(to_mib(resident_bytes(sender)));
    }

    Join join;
    const Stopwatch watch;
    SteadyWriter writer(cluster_.client_options(), heap_.keys, value_bytes_, catch_up_writes_per_s, seed);
    join.copying_peak_mib = to_mib(peak_resident_bytes(newest().id()));
    administrator().add(newest().address());
    while (!follow_newest(join) && watch.seconds() < catch_up_patience_seconds) sleep_seconds(0.05);
    join.seconds = watch.seconds();
    const std::vector<double> latencies_ms = writer.finish();
    join.writes_per_s = static_cast<double>(latencies_ms.size()) / watch.seconds();
    join.write_p99_ms = quantile(latencies_ms, 0.99);
    join.worst_write_ms = quantile(latencies_ms, 1);

    for (std::size_t index = 0; index < senders.size(); ++index) {
      const double extra_mib = to_mib(peak_resident_bytes(senders[index])) - before_mib[index];
      join.sender_extra_mib = std::max(join.sender_extra_mib, extra_mib);
    }
    // First the comparison, which makes the new member load its whole heap.
    join.is_equal = join.has_completed && compares_equal();
    join.receiver_extra_mib = to_mib(peak_resident_bytes(newest().id())) - to_mib(heap_.size_bytes);
    return join;
  }

  /// Notes how far the new member is. Returns true once it has a copy and a vote.
  bool follow_newest(Join& join) const {
    cluster_.members().check_running();
    // Read first: if the copy is unfinished afterwards, this is from before the heap was opened.
    const double peak_mib = to_mib(peak_resident_bytes(newest().id()));
    const replica::ClusterStatus status = cluster_.status().value_or(replica::ClusterStatus());
    for (const replica::ClusterStatus::Row& row : status.members) {
      if (row.seat.address != newest().address() || !row.problem.empty()) continue;
      if (row.status.copied_bytes < row.status.copy_bytes) join.copying_peak_mib = peak_mib;
      join.has_completed = row.seat.is_voter && row.status.copies > 0;
    }
    return join.has_completed;
  }

  /// Asks again if a member was too busy to answer. Throws if one never does.
  [[nodiscard]] bool compares_equal() const {
    using Row = replica::ClusterStatus::Row;
    std::vector<Row> rows;
    cluster_.members().await("all members to be compared", [&] {
      rows = administrator().compare().members;
      return rows.size() == members() && std::ranges::all_of(rows, [](const Row& row) {
               return row.problem.empty() && row.status.compared_at > 0;
             });
    });
    return std::ranges::all_of(rows, [](const Row& row) { return row.status.diverged_at == 0; });
  }

  const Settings& settings_;
  unsigned value_bytes_;
  PerdureCluster cluster_;
  FilledHeap heap_;
};

}  // namespace

void run_cluster_catch_up(const Settings& settings, Report& report) {
  CatchUpBench bench(settings);
  Table table{"cluster_catch_up", fmt::format("a new member copies a heap of {} MiB ({} keys) under writes",
                                              bench.heap().size_bytes >> 20, bench.heap().keys)};
  std::vector<double> sender_mib;
  std::vector<double> receiver_mib;
  bool is_sound = true;
  for (unsigned round = 0; is_sound && round < settings.rounds.value_or(2); ++round) {
    const Join join = bench.add_member(round);
    is_sound = join.is_equal;
    sender_mib.push_back(join.sender_extra_mib);
    receiver_mib.push_back(std::max(join.receiver_extra_mib, join.copying_peak_mib));
    table.rows.push_back({{"member", std::uint64_t{bench.members()}},
                          {"completed", join.has_completed ? "yes" : "no"},
                          {"equal", join.is_equal ? "yes" : "no"},
                          {"time_s", join.seconds},
                          {"writes_per_s", join.writes_per_s},
                          {"write_p99_ms", join.write_p99_ms},
                          {"worst_write_ms", join.worst_write_ms},
                          {"sender_extra_mib", join.sender_extra_mib},
                          {"copying_peak_mib", join.copying_peak_mib},
                          {"receiver_extra_mib", join.receiver_extra_mib}});
  }
  report.add_table(std::move(table));
  report.require_at_most("Catch-ups that did not complete and compare equal", is_sound ? 0 : 1, 0);
  report.require_at_most("Catch-up, the sender's extra memory, worst (MiB)", quantile(sender_mib, 1), 256);
  report.require_at_most("Catch-up, the receiver's extra memory, worst (MiB)", quantile(receiver_mib, 1),
                         256);
}

}  // namespace perdure::bench
