#include "net/socket.hpp"

#include <sys/socket.h>

#include <cerrno>

namespace perdure::net {
namespace {

Transfer transfer_of(ssize_t result) {
  if (result > 0) return {static_cast<std::size_t>(result)};
  return {0, result == 0 || (errno != EAGAIN && errno != EINTR)};
}

}  // namespace

Transfer Socket::receive(std::span<char> buffer) const {
  return transfer_of(::recv(descriptor(), buffer.data(), buffer.size(), 0));
}

Transfer Socket::send(std::string_view bytes) const {
  if (bytes.empty()) return {};
  return transfer_of(::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
}

}  // namespace perdure::net
