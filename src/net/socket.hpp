#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "base/descriptor.hpp"

namespace perdure::net {

struct Transfer {
  std::size_t size_bytes = 0;
  /// Nothing more will ever pass this way: the peer has closed, or the connection has broken.
  bool has_ended = false;
};

/// A connected stream socket that never blocks, and raises no SIGPIPE.
class Socket {
 public:
  explicit Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  // Each moves as much as it can at once, which may be nothing.
  [[nodiscard]] Transfer receive(std::span<char> buffer) const;
  [[nodiscard]] Transfer send(std::string_view bytes) const;

 private:
  Descriptor descriptor_;
};

}  // namespace perdure::net
