#include "cluster/etcd.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <deque>
#include <sstream>
#include <stdexcept>

#include "cluster/grpc.hpp"
#include "cluster/item_text.hpp"
#include "cluster/load.hpp"
#include "cluster/protobuf.hpp"

namespace perdure::bench {
namespace {

/// The numbers of the fields in etcd's API.
namespace etcd_field {
constexpr unsigned request_key = 1;
constexpr unsigned put_value = 2;
constexpr unsigned reply_header = 1;
constexpr unsigned header_member = 2;
constexpr unsigned header_revision = 3;
constexpr unsigned range_item = 2;
constexpr unsigned item_value = 5;
constexpr unsigned status_version = 2;
constexpr unsigned status_leader = 4;
}  // namespace etcd_field

std::uint64_t etcd_header_number(unsigned field, std::string_view reply) {
  return find_protobuf_field(field, find_protobuf_field(etcd_field::reply_header, reply).bytes).number;
}

class EtcdLoad final : public ClusterLoad {
 public:
  EtcdLoad(const Members& members, std::uint64_t keys, unsigned value_bytes)
      : ClusterLoad(members, keys), members_(members), items_(value_bytes) {}

  [[nodiscard]] std::string describe() const override {
    return fmt::format("etcd {} with default settings, over gRPC", version_);
  }

 private:
  unsigned connect(unsigned count) override {
    const MemberProcess* leader = nullptr;
    members_.await("etcd's leader", [&] { return (leader = find_leader()) != nullptr; });
    if (std::exchange(leader_, leader) != leader || connections_.size() != count) connections_.clear();
    while (connections_.size() < count) connections_.emplace_back(leader->connect());
    return 1;
  }

  const MemberProcess* find_leader() {
    // All first: a member answers nothing while it lacks a quorum, and this notices one that has ended.
    std::deque<GrpcConnection> connections;
    while (connections.size() < members_.size())
      connections.emplace_back(members_[connections.size()].connect());
    for (std::size_t index = 0; index < members_.size(); ++index) {
      GrpcConnection& connection = connections[index];
      bool leads = false;
      connection.call("/etcdserverpb.Maintenance/Status", "", [&](std::string_view reply) {
        version_ = find_protobuf_field(etcd_field::status_version, reply).bytes;
        leads = find_protobuf_field(etcd_field::status_leader, reply).number ==
                etcd_header_number(etcd_field::header_member, reply);
      });
      for (; connection.pending() > 0; connection.receive()) connection.flush();
      if (leads) return &members_[index];
    }
    return nullptr;
  }

  Tally exchange(unsigned /*thread*/, const Source& source, unsigned depth,
                 std::vector<double>& latencies_ms) override {
    Tally tally;
    std::uint64_t sent = 0;
    const auto top_up = [&](GrpcConnection& connection) {
      for (std::optional<Operation> next; connection.pending() < depth && (next = source()); ++sent) {
        send(connection, *next, tally, latencies_ms);
      }
      connection.flush();
    };
    std::vector<pollfd> sockets;
    for (GrpcConnection& connection : connections_) {
      sockets.push_back({connection.descriptor(), POLLIN, 0});
      top_up(connection);
    }
    while (tally.operations < sent) {
      const int ready = poll(sockets.data(), sockets.size(), reply_patience_seconds * 1000);
      if (ready < 0 && errno == EINTR) continue;
      if (check_call(ready, "wait for replies") == 0) throw std::runtime_error("etcd does not answer");
      for (std::size_t index = 0; index < sockets.size(); ++index) {
        if (sockets[index].revents == 0) continue;
        connections_[index].receive();
        top_up(connections_[index]);
      }
    }
    return tally;
  }

  void send(GrpcConnection& connection, const Operation& operation, Tally& tally,
            std::vector<double>& latencies_ms) {
    const bool is_put = operation.kind == Operation::Kind::put;
    const std::uint64_t key = operation.key;
    request_.clear();
    append_protobuf_field(etcd_field::request_key, items_.key(key), request_);
    if (is_put) append_protobuf_field(etcd_field::put_value, items_.value(key, operation.argument), request_);
    const auto on_reply = [&, is_put, key, watch = Stopwatch()](std::string_view reply) {
      latencies_ms.push_back(watch.seconds() * 1000);
      is_put ? check_put(key, reply) : check_range(key, reply);
      ++tally.operations;
      tally.writes += is_put ? 1 : 0;
    };
    connection.call(is_put ? "/etcdserverpb.KV/Put" : "/etcdserverpb.KV/Range", request_, on_reply);
  }

  static void check_put(std::uint64_t key, std::string_view reply) {
    if (etcd_header_number(etcd_field::header_revision, reply) == 0) throw_wrong_answer("put", key);
  }

  void check_range(std::uint64_t key, std::string_view reply) const {
    const std::string_view item = find_protobuf_field(etcd_field::range_item, reply).bytes;
    items_.check(key, find_protobuf_field(etcd_field::item_value, item).bytes);
  }

  const Members& members_;
  ItemText items_;
  std::string version_;
  std::string request_;
  const MemberProcess* leader_ = nullptr;
  std::deque<GrpcConnection> connections_;
};

}  // namespace

bool is_etcd_installed() {
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((std::filesystem::path(folder) / "etcd").c_str(), X_OK) == 0) return true;
  }
  return false;
}

EtcdCluster::EtcdCluster(const std::filesystem::path& directory) : members_(directory, cluster_size) {
  std::string all;
  for (std::size_t index = 0; index < cluster_size; ++index) {
    all += fmt::format("{}member-{}=http://{}", index == 0 ? "" : ",", index, members_[index].address());
  }
  for (std::size_t index = 0; index < cluster_size; ++index) {
    MemberProcess& member = members_[index];
    const std::string for_peers = "http://" + member.address();
    const std::string for_clients = "http://" + address_of(member.client_port());
    member.start({"etcd", fmt::format("--name=member-{}", index),
                  "--data-dir=" + member.data_directory().string(), "--listen-peer-urls=" + for_peers,
                  "--initial-advertise-peer-urls=" + for_peers, "--listen-client-urls=" + for_clients,
                  "--advertise-client-urls=" + for_clients, "--initial-cluster=" + all, "--logger=zap",
                  "--log-level=error"});
  }
}

std::unique_ptr<System> EtcdCluster::make_load(std::uint64_t keys, unsigned value_bytes) const {
  return std::make_unique<EtcdLoad>(members_, keys, value_bytes);
}

}  // namespace perdure::bench
