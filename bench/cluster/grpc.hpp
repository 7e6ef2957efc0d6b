#pragma once

// As much of gRPC as etcd's plain calls need.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "servers/socket.hpp"

struct nghttp2_session;  // NOLINT(readability-identifier-naming): nghttp2's

namespace perdure::bench {

/// Unary calls over one HTTP/2 connection without TLS. Any number may be under way.
class GrpcConnection {
 public:
  using OnReply = std::function<void(std::string_view message)>;

  explicit GrpcConnection(Socket socket);
  GrpcConnection(const GrpcConnection&) = delete;
  GrpcConnection& operator=(const GrpcConnection&) = delete;

  /// `method` is as in `/package.Service/Method`. The call leaves at the next `flush`.
  void call(std::string_view method, std::string_view message, OnReply on_reply);
  void flush();
  /// Waits for some input, and hands over the replies that it completes. Throws if a call failed.
  void receive();

  [[nodiscard]] std::size_t pending() const { return calls_.size(); }
  [[nodiscard]] int descriptor() const { return socket_.descriptor(); }

 private:
  struct Call {
    std::string unsent;
    OnReply on_reply;
    std::string reply = {};
    bool is_ok = false;
    std::string problem = {};
  };
  struct Callbacks;

  Socket socket_;
  /// By stream.
  std::unordered_map<std::int32_t, Call> calls_;
  std::vector<std::int32_t> closed_streams_;
  std::vector<char> input_;
  std::string output_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
};

}  // namespace perdure::bench
