#pragma once

#include <optional>
#include <string>
#include <vector>

#include "net/frame.hpp"
#include "net/socket.hpp"

namespace perdure::net {

/// The frames of a `Channel`, through buffers, for one thread that must not sleep on this socket alone.
class Link {
 public:
  Link(Socket socket, Protocol protocol, std::size_t max_received_bytes)
      : socket_(std::move(socket)), protocol_(protocol), max_received_bytes_(max_received_bytes) {}

  void set_max_received_bytes(std::size_t size_bytes) { max_received_bytes_ = size_bytes; }

  /// Reads what has arrived, up to a bufferful. Call it when `next` has given nothing.
  Transfer receive();
  /// A frame that has arrived whole. It lasts until `receive`. Throws `Error` for anything else.
  std::optional<Frame> next();

  void queue(const Frame& frame);
  /// Sends as much as the socket takes. False if the connection has ended.
  bool flush();
  [[nodiscard]] std::size_t unsent_bytes() const { return output_.size() - sent_bytes_; }

  [[nodiscard]] const Socket& socket() const { return socket_; }
  /// What is in the buffers is lost.
  Socket release() && { return std::move(socket_); }

 private:
  Socket socket_;
  Protocol protocol_;
  std::size_t max_received_bytes_;

  std::vector<char> input_;
  std::size_t taken_bytes_ = 0;
  std::size_t filled_bytes_ = 0;
  std::string output_;
  std::size_t sent_bytes_ = 0;
};

}  // namespace perdure::net
