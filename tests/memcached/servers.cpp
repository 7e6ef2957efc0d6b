#include "memcached/servers.hpp"

#include <fstream>
#include <stdexcept>

#include "support/eventually.hpp"

#ifdef PERDURE_HAS_REPLICA
#include "memcached/replicated/server_cluster.hpp"
#endif

namespace perdure::testing {
namespace {

std::vector<std::string> reference_command(const std::vector<std::string>& flags) {
  // Background threads borrow items at random moments, which changes whether `incr` pads a number. `-u`
  // counts only for root, who must give it.
  std::vector<std::string> words = {"memcached",
                                    "-l",
                                    "127.0.0.1",
                                    "-U",
                                    "0",
                                    "-p",
                                    "-1",
                                    "-t",
                                    "1",
                                    "-u",
                                    "root",
                                    "-o",
                                    "no_lru_maintainer,no_lru_crawler"};
  words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

}  // namespace

OurServer::OurServer(const std::vector<std::string>& flags, [[maybe_unused]] Serving serving) {
#ifdef PERDURE_HAS_REPLICA
  if (serving == Serving::follower) {
    const auto servers = std::make_shared<ServerCluster>(flags);
    port_ = servers->port((servers->form() + 1) % servers->size());
    processes_ = servers;
    return;
  }
#endif
  const auto server = std::make_shared<ServerProcess>(PERDURE_PROGRAM, folder_ / "heap", flags);
  port_ = server->port();
  processes_ = server;
}

ReferenceServer::ReferenceServer(const std::vector<std::string>& flags)
    : process_(reference_command(flags),
               {.environment = {"MEMCACHED_PORT_FILENAME=" + (folder_ / "port").string()}}) {
  std::string line;
  const auto has_port = [&] { return !std::getline(std::ifstream(folder_ / "port"), line).fail(); };
  if (!eventually([&] { return has_port() || process_.has_exited(); }) || line.empty())
    throw std::runtime_error("memcached did not start: " + process_.err());
  port_ = static_cast<std::uint16_t>(std::stoul(line.substr(line.rfind(' '))));
}

}  // namespace perdure::testing
