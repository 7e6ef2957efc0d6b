#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "base/descriptor.hpp"
#include "net/address.hpp"

namespace perdure::net {

/// Nothing means never.
using Deadline = std::optional<std::chrono::steady_clock::time_point>;

/// The time that is left, as `poll` takes it. It is at most a day.
int poll_timeout_ms(Deadline deadline);

/// A stream socket of the address's family that never blocks. If it is invalid, `errno` says why.
Descriptor open_socket(const Address& address);

struct Transfer {
  std::size_t size_bytes = 0;
  /// Nothing more will ever pass this way: the peer has closed, or the connection has broken.
  bool has_ended = false;
};

/// A connected stream socket that never blocks, and raises no SIGPIPE.
class Socket {
 public:
  explicit Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  /// To the first of `addresses` that answers, each within `patience`. Throws `Error` if none does.
  static Socket connect(std::span<const Address> addresses, std::chrono::milliseconds patience);

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  // Each moves as much as it can at once, which may be nothing.
  [[nodiscard]] Transfer receive(std::span<char> buffer) const;
  [[nodiscard]] Transfer send(std::string_view bytes) const;

  /// Sleeps until there is one of `poll`'s `events`, or the connection ends. False at the deadline.
  [[nodiscard]] bool await(short events, Deadline deadline) const;
  /// Ends the connection, and with it any thread's `await`.
  void shut_down() const;
  /// Has the kernel end a TCP connection whose peer's host has not answered for about this long.
  void give_up_after(std::chrono::seconds silence) const;

 private:
  Descriptor descriptor_;
};

}  // namespace perdure::net
