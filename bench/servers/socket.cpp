#include "servers/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace perdure::bench {
namespace {

Handle open_tcp_socket() {
  return Handle(check_call(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket"));
}

sockaddr_in loopback_address(std::uint16_t port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return address;
}

template <class T>
void set_socket_option(const Handle& socket, int level, int name, const T& value) {
  check_call(setsockopt(socket.get(), level, name, &value, sizeof value), "set a socket option");
}

}  // namespace

int check_call(int result, const char* action) {
  if (result >= 0) return result;
  const int error = errno;
  throw std::system_error(error, std::generic_category(), std::string("cannot ") + action);
}

Handle::~Handle() {
  if (descriptor_ >= 0) close(descriptor_);
}

ReservedPort::ReservedPort() : socket_(open_tcp_socket()) {
  sockaddr_in address = loopback_address(0);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  set_socket_option(socket_, SOL_SOCKET, SO_REUSEADDR, 1);
  check_call(bind(socket_.get(), generic, size), "find a free port");
  check_call(getsockname(socket_.get(), generic, &size), "find a free port");
  number_ = ntohs(address.sin_port);
}

std::optional<Socket> Socket::connect(std::uint16_t port) {
  Handle handle = open_tcp_socket();
  const sockaddr_in address = loopback_address(port);
  const int result = ::connect(handle.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  if (result < 0 && errno == ECONNREFUSED) return std::nullopt;
  check_call(result, "connect to the server");
  set_socket_option(handle, IPPROTO_TCP, TCP_NODELAY, 1);
  set_socket_option(handle, SOL_SOCKET, SO_RCVTIMEO, timeval{reply_patience_seconds, 0});
  return Socket(std::move(handle));
}

std::size_t Socket::send_some(std::string_view bytes) const {
  const auto count =
      static_cast<int>(send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT));
  if (count < 0 && errno == EAGAIN) return 0;
  return static_cast<std::size_t>(check_call(count, "send to the server"));
}

void Socket::send_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto count = static_cast<int>(send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    bytes.remove_prefix(static_cast<std::size_t>(check_call(count, "send to the server")));
  }
}

std::size_t Socket::receive_some(std::span<char> buffer) const {
  for (;;) {
    const auto count = static_cast<int>(recv(descriptor(), buffer.data(), buffer.size(), 0));
    if (count == 0) throw std::runtime_error("the server closed a connection");
    if (count < 0 && errno == EAGAIN) throw std::runtime_error("the server does not answer");
    if (count < 0 && errno == EINTR) continue;
    return static_cast<std::size_t>(check_call(count, "receive from the server"));
  }
}

}  // namespace perdure::bench
