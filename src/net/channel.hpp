#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "net/frame.hpp"
#include "net/socket.hpp"

namespace perdure::net {

/// Checksummed frames over a socket, for threads that may sleep. Any thread may send, and one receives.
class Channel {
 public:
  /// It refuses a frame whose payload is above `max_received_bytes`.
  Channel(Socket socket, Protocol protocol, std::size_t max_received_bytes);

  /// False if the connection has ended, or took nothing more by the deadline. It is then of no further use.
  bool send(const Frame& frame, Deadline deadline = {});

  /// The payload lasts until the next call. Nothing if the connection has ended. Throws `Error` for anything
  /// but a frame of this protocol, and at the deadline.
  std::optional<Frame> receive(Deadline deadline = {});

  [[nodiscard]] const Socket& socket() const { return socket_; }
  /// It has read nothing past the last frame.
  Socket release() && { return std::move(socket_); }

 private:
  [[nodiscard]] bool send_all(Bytes bytes, Deadline deadline) const;
  [[nodiscard]] bool receive_all(MutableBytes into, Deadline deadline) const;

  Socket socket_;
  Protocol protocol_;
  std::size_t max_received_bytes_;
  std::mutex send_mutex_;
  std::vector<std::byte> received_;
};

}  // namespace perdure::net
