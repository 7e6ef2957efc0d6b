#include "server/replicated/replicated_server.hpp"

#include <utility>

#include "base/error.hpp"
#include "server/replicated/relay.hpp"

namespace perdure::server::replicated {
namespace {

replica::MemberOptions stopping_with(Front& front, replica::MemberOptions options) {
  options.on_stop = [&front] { front.request_stop(); };
  return options;
}

replica::ClientOptions client_options_for(const ClusterSettings& cluster) {
  replica::ClientOptions options = {.members = {cluster.member.address},
                                    .secret = cluster.member.secret,
                                    .timeout = cluster.timeout,
                                    .reads = cluster.reads};
  for (const std::string& peer : cluster.member.peers) {
    if (peer != cluster.member.address) options.members.push_back(peer);
  }
  return options;
}

}  // namespace

void require_replicable(const Settings& settings) {
  if (settings.max_item_bytes <= RelayDesk::max_item_bytes) return;
  fail(ErrorCode::invalid_argument,
       "with --raft an item must fit one entry of the log, so -I can be up to {}, not {}",
       format_size(RelayDesk::max_item_bytes), format_size(settings.max_item_bytes));
}

ReplicatedServer::ReplicatedServer(net::Loop& loop, std::vector<net::Listener> listeners,
                                   const std::string& heap_path, Settings settings,
                                   const ClusterSettings& cluster)
    : front_(loop, std::move(listeners), std::move(settings), cluster.member.on_log),
      service_(heap_path, front_.settings(), front_.background_counters(), cluster.member.on_log),
      member_(replica::Member::start(heap_path, service_, stopping_with(front_, cluster.member))) {
  const Log& log = cluster.member.on_log;
  Uplink& uplink = uplink_.emplace(front_.settings(), client_options_for(cluster), service_, member_, log);
  front_.open(
      [&](Counters& counters) -> std::unique_ptr<Desk> {
        return std::make_unique<RelayDesk>(front_, uplink, counters, log);
      },
      format_text("{} ({} items, replicated, {} reads)", heap_path, uplink.usage().items,
                  uplink.has_stale_reads() ? "stale" : "linearizable"));
}

void ReplicatedServer::stop() {
  front_.close();
  uplink_.reset();
  member_.stop();
}

}  // namespace perdure::server::replicated
