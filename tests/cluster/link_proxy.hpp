#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/descriptor.hpp"
#include "net/listener.hpp"

namespace perdure::testing {

enum class Link {
  open,
  silent,  ///< Nothing passes, and neither end is told. What was sent arrives once the link opens.
  reset,   ///< Connections are reset, new ones too.
};

/// Stands between the members of a cluster, which are numbered as in `ClusterProcesses`. A link is the
/// connections that one member makes to another. Those of clients always pass. Any thread may call it.
class LinkProxy {
 public:
  /// Listens at the addresses that the members advertise.
  explicit LinkProxy(const std::vector<std::string>& advertised);
  LinkProxy(const LinkProxy&) = delete;
  LinkProxy& operator=(const LinkProxy&) = delete;
  ~LinkProxy();

  /// Where that member must listen.
  [[nodiscard]] const std::string& hidden_address(std::size_t member) const { return hidden_.at(member); }

  void set(std::size_t caller, std::size_t callee, Link link);
  /// Each connection between that member and another falls silent once it has carried this much in all.
  void ration(std::size_t member, std::uint64_t size_bytes);
  /// Opens all links, and ends all rations.
  void heal();

 private:
  struct End {
    net::Socket socket;
    /// Taken from the other end.
    std::string unsent{};
  };

  struct Connection {
    End caller_end;
    End callee_end;
    std::size_t callee = 0;
    /// Until the caller's hello is whole, none of it is passed on.
    bool is_introduced = false;
    /// Nothing for a client.
    std::optional<std::size_t> caller{};
    std::uint64_t carried_bytes = 0;
    bool has_ended = false;
  };

  void run();
  void wake() const;
  void accept(std::size_t callee);
  void carry(Connection& connection);
  void introduce(Connection& connection) const;
  [[nodiscard]] Link link_of(const Connection& connection) const;

  const std::vector<std::string> advertised_;
  const std::vector<std::string> hidden_;
  std::vector<net::Listener> listeners_;
  Descriptor alarm_;

  std::mutex mutex_;
  std::map<std::pair<std::size_t, std::size_t>, Link> links_;
  std::map<std::size_t, std::uint64_t> ration_bytes_;
  std::list<Connection> connections_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{64} << 10);
  bool is_stopping_ = false;
  std::jthread thread_;
};

}  // namespace perdure::testing
