#include "cluster/perdure_loads.hpp"

#include <perdure/replica/map.hpp>

#include <algorithm>
#include <deque>

#include "cluster/item_text.hpp"
#include "cluster/load.hpp"

namespace perdure::bench {
namespace {

class MapLoad final : public ClusterLoad {
 public:
  MapLoad(const PerdureCluster& cluster, std::uint64_t keys, unsigned value_bytes)
      : ClusterLoad(cluster.members(), keys), cluster_(cluster), value_bytes_(value_bytes) {}

  [[nodiscard]] std::string describe() const override { return cluster_.describe(); }

 private:
  unsigned connect(unsigned count) override {
    replica::ClientOptions options = cluster_.client_options();
    std::swap(options.members.front(), options.members.at(cluster_.await_leader()));
    while (clients_.size() < count) clients_.emplace_back(options);
    return count;
  }

  Tally exchange(unsigned thread, const Source& source, unsigned depth,
                 std::vector<double>& latencies_ms) override {
    replica::MapClient& client = clients_[thread];
    ItemText items(value_bytes_);
    std::deque<Operation> awaited;
    Tally tally;
    for (std::optional<Operation> next = source(); next || !awaited.empty();) {
      const Stopwatch watch;
      for (; next && awaited.size() < depth; next = source()) {
        const Operation& operation = awaited.emplace_back(*next);
        if (operation.kind == Operation::Kind::put) {
          client.send_put(items.key(operation.key), items.value(operation.key, operation.argument));
        } else {
          client.send_get(items.key(operation.key));
        }
      }
      client.flush();
      // Half stay in flight, so that the cluster has work while the next are sent.
      for (const std::size_t kept = next ? depth / 2 : 0; awaited.size() > kept; awaited.pop_front()) {
        const replica::MapReply reply = client.receive();
        const bool is_put = awaited.front().kind == Operation::Kind::put;
        if (!is_put) items.check(awaited.front().key, reply.value);
        // A put's result says that its key was new, as all are during the load, and none after it.
        if (is_put && reply.result != is_loading()) throw_wrong_answer("put", awaited.front().key);
        ++tally.operations;
        tally.writes += is_put ? 1 : 0;
      }
      if (depth == 1) latencies_ms.push_back(watch.seconds() * 1000);
    }
    return tally;
  }

  const PerdureCluster& cluster_;
  unsigned value_bytes_;
  std::deque<replica::MapClient> clients_;
};

class CacheLoad final : public ClusterLoad {
 public:
  CacheLoad(const PerdureCluster& cluster, std::uint64_t keys, unsigned value_bytes)
      : ClusterLoad(cluster.members(), keys),
        cluster_(cluster),
        codec_(Protocol::meta, ValueSizes(value_bytes)) {}

  [[nodiscard]] std::string describe() const override { return cluster_.describe(); }

 private:
  unsigned connect(unsigned count) override {
    const std::size_t leader = cluster_.await_leader();
    if (std::exchange(leader_, leader) == leader && generator_ && generator_->connections() == count)
      return 1;
    std::vector<Socket> sockets;
    while (sockets.size() < count) sockets.push_back(cluster_.members()[leader].connect());
    generator_.emplace(codec_, std::move(sockets));
    return 1;
  }

  Tally exchange(unsigned /*thread*/, const Source& source, unsigned depth,
                 std::vector<double>& latencies_ms) override {
    return generator_->run_closed_loop(source, depth, &latencies_ms);
  }

  const PerdureCluster& cluster_;
  Codec codec_;
  std::size_t leader_ = 0;
  std::optional<LoadGenerator> generator_;
};

}  // namespace

std::unique_ptr<System> make_map_load(const PerdureCluster& cluster, std::uint64_t keys,
                                      unsigned value_bytes) {
  return std::make_unique<MapLoad>(cluster, keys, value_bytes);
}

std::unique_ptr<System> make_cache_load(const PerdureCluster& cluster, std::uint64_t keys,
                                        unsigned value_bytes) {
  return std::make_unique<CacheLoad>(cluster, keys, value_bytes);
}

}  // namespace perdure::bench
