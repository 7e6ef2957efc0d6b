#pragma once

#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "base/descriptor.hpp"
#include "base/tasks.hpp"
#include "net/listener.hpp"
#include "stream_peers/server/settings.hpp"

namespace perdure::stream_peers {

class Session;

/// Throws `Error` if other hosts can reach `address`, and `token` is empty.
void require_token_for(const net::Address& address, std::string_view token);

/// Offers all ranks of a store to remote readers, from threads of its own, for as long as it exists.
class Server {
 public:
  /// It listens on return. Throws `Error` if it cannot, or if other hosts could connect without a token.
  explicit Server(ServerSettings settings);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] const std::vector<net::Listener>& listeners() const { return listeners_; }

 private:
  void accept_readers();
  void admit(net::Socket socket);

  ServerSettings settings_;
  std::vector<net::Listener> listeners_;
  Descriptor stop_;
  std::mutex mutex_;
  std::set<const Session*> sessions_;
  Tasks serving_;
  std::thread acceptor_;
};

}  // namespace perdure::stream_peers
