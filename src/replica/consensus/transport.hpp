#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/tasks.hpp"
#include "replica/consensus/consensus.hpp"
#include "replica/consensus/libraft.hpp"

namespace perdure::replica {

/// Gives libraft's libuv backend its connections. Unlike the backend's own, these have passed the handshake,
/// share one port with clients, and have TCP_NODELAY, without which a busy leader loses its followers.
class Transport {
 public:
  Transport(net::Loop& loop, Consensus::Host& host, std::chrono::milliseconds election_timeout);

  [[nodiscard]] raft_uv_transport* get() { return &transport_.value; }
  void adopt(const Seat& sender, net::Socket socket);

 private:
  struct Attempt {
    raft_uv_connect* request = nullptr;
    raft_uv_connect_cb callback = nullptr;
    // Under the mutex.
    bool has_ended = false;
    std::optional<net::Socket> socket{};
  };
  using Hook = Owned<raft_uv_transport, Transport>;

  int connect(raft_uv_connect* request, const Seat& seat, raft_uv_connect_cb callback) noexcept;
  void finish_attempts();
  /// Null if that fails.
  uv_stream_t* stream_of(net::Socket socket);

  net::Loop& loop_;
  Consensus::Host& host_;
  std::chrono::seconds longest_silence_;
  Hook transport_;
  raft_uv_accept_cb accept_ = nullptr;
  raft_uv_transport_close_cb on_closed_ = nullptr;
  bool is_closing_ = false;

  std::mutex mutex_;
  std::list<std::shared_ptr<Attempt>> attempts_;
  net::Doorbell bell_;
  Tasks dialers_;
};

}  // namespace perdure::replica
