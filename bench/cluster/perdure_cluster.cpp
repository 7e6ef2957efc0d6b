#include "cluster/perdure_cluster.hpp"

#include <fmt/format.h>
#include <perdure/replica/cluster.hpp>

#include <algorithm>

#include "systems/catalog.hpp"

namespace perdure::bench {
namespace {

using StatusRow = replica::ClusterStatus::Row;

/// So that the cache evicts nothing.
std::uint64_t cache_limit_mib(const Settings& settings) {
  const unsigned value_bytes = settings.value_bytes_or({cluster_value_bytes}).front();
  return cache_memory_mib(settings.cluster_keys, ValueSizes(value_bytes));
}

}  // namespace

PerdureCluster::PerdureCluster(Kind kind, const Settings& settings, std::size_t founders)
    : kind_(kind), settings_(settings), members_(settings.directory, founders) {}

void PerdureCluster::start(std::size_t index) {
  MemberProcess& member = members_[index];
  std::vector<std::string> command{std::filesystem::absolute(settings_.server_program)};
  if (kind_ == Kind::map) {
    command.insert(command.end(), {"cluster", "member", member.data_directory(), "--service", "map"});
  } else {
    command.insert(command.end(), {"serve", member.data_directory(), "-l", "127.0.0.1", "-p",
                                   std::to_string(member.client_port().number()), "-m",
                                   std::to_string(cache_limit_mib(settings_)), "-t",
                                   std::to_string(settings_.server_threads)});
  }
  const std::string peers = fmt::format("{}", fmt::join(members_.addresses(), ","));
  command.insert(command.end(), {"--raft", member.address(), "--peers", peers});
  if (!options().empty()) command.insert(command.end(), {"--options", options()});
  member.start(std::move(command));
}

void PerdureCluster::start_all() {
  for (std::size_t index = 0; index < members_.size(); ++index) start(index);
}

std::string PerdureCluster::options() const {
  return join_options(settings_.heap_options, settings_.member_options);
}

std::string PerdureCluster::describe() const {
  return fmt::format("{} with {}", kind_ == Kind::map ? "the map service" : "perdure serve --raft",
                     options().empty() ? "default options" : options());
}

replica::ClientOptions PerdureCluster::client_options() const {
  replica::ClientOptions options;
  options.members = members_.addresses();
  options.timeout = std::chrono::seconds(reply_patience_seconds);
  return options;
}

std::optional<replica::ClusterStatus> PerdureCluster::status() const {
  replica::ClientOptions options = client_options();
  options.timeout = std::chrono::seconds(1);  // So that a member's end is soon noticed.
  try {
    return replica::Cluster(options).status();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    return std::nullopt;
  }
}

std::size_t PerdureCluster::await_leader() const {
  std::string leader_address;
  std::optional<std::uint64_t> position;
  members_.await("all members to follow one leader", [&] {
    const std::optional<replica::ClusterStatus> now = status();
    if (!now || now->leader == 0 || now->members.size() != members_.size()) return false;
    for (const StatusRow& row : now->members) {
      if (row.seat.id != now->leader) continue;
      leader_address = row.seat.address;
      position = position.value_or(row.status.applied);
    }
    return position && std::all_of(now->members.begin(), now->members.end(), [&](const StatusRow& row) {
             return row.problem.empty() && row.seat.is_voter && row.status.leader == now->leader &&
                    row.status.applied >= *position;
           });
  });
  const std::vector<std::string> addresses = members_.addresses();
  return static_cast<std::size_t>(std::find(addresses.begin(), addresses.end(), leader_address) -
                                  addresses.begin());
}

}  // namespace perdure::bench
