#include "net/listener.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/error.hpp"

namespace perdure::net {
namespace {

[[noreturn]] void fail_to_listen(const Address& address, int error_number) {
  fail(ErrorCode::io, "cannot listen on {}: {}", address.to_string(), describe_errno(error_number));
}

void turn_on(const Descriptor& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

/// Returns 0, or the `errno` of the failure.
int bind_tcp_socket(const Address& address, Descriptor& socket) {
  socket = open_socket(address);
  if (!socket) return errno;
  // So that a restart need not wait for the last run's connections to time out.
  turn_on(socket, SOL_SOCKET, SO_REUSEADDR);
  // Accepted sockets inherit these two.
  turn_on(socket, SOL_SOCKET, SO_KEEPALIVE);
  turn_on(socket, IPPROTO_TCP, TCP_NODELAY);
  if (address.family() == AF_INET6) turn_on(socket, IPPROTO_IPV6, IPV6_V6ONLY);
  return ::bind(socket.get(), address.data(), address.size_bytes()) == 0 ? 0 : errno;
}

void remove_if_abandoned(const std::string& path, const Address& address) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return;
  if (!S_ISSOCK(status.st_mode)) {
    fail(ErrorCode::already_exists, "cannot listen on {}: it exists, and is not a socket", path);
  }
  const Descriptor probe = open_socket(address);
  if (::connect(probe.get(), address.data(), address.size_bytes()) != 0 && errno == ECONNREFUSED) {
    ::unlink(path.c_str());
  }
}

}  // namespace

Listener::Listener(Descriptor bound)
    : descriptor_(std::move(bound)), address_(Address::local_of(descriptor())) {}

Listener::~Listener() {
  if (descriptor_ && address_.family() == AF_UNIX) ::unlink(address_.to_string().c_str());
}

std::vector<Listener> Listener::bind_tcp(std::span<const std::string> hosts, std::uint16_t default_port) {
  std::vector<Listener> listeners;
  std::uint16_t free_port = 0;
  for (const std::string& host : hosts) {
    const std::vector<Address> addresses = Address::resolve(host, default_port);
    std::size_t missing_count = 0;
    for (Address address : addresses) {
      const bool wants_any_port = address.port() == 0;
      if (wants_any_port) address.set_port(free_port);
      const auto is_same = [&](const Listener& other) {
        return other.address().to_string() == address.to_string();
      };
      if (std::ranges::any_of(listeners, is_same)) continue;
      Descriptor socket;
      if (const int error_number = bind_tcp_socket(address, socket); error_number != 0) {
        // A name may have an IPv6 address on a machine without IPv6.
        const bool is_missing = error_number == EADDRNOTAVAIL || error_number == EAFNOSUPPORT;
        if (is_missing && ++missing_count < addresses.size()) continue;
        fail_to_listen(address, error_number);
      }
      listeners.push_back(Listener(std::move(socket)));
      if (wants_any_port) free_port = listeners.back().address().port();
    }
  }
  return listeners;
}

Listener Listener::bind_path(const std::string& path, unsigned mode) {
  const Address address = Address::of_path(path);
  remove_if_abandoned(path, address);
  Descriptor socket = open_socket(address);
  if (!socket || ::bind(socket.get(), address.data(), address.size_bytes()) != 0)
    fail_to_listen(address, errno);
  Listener listener(std::move(socket));
  if (::chmod(path.c_str(), mode) != 0) fail_to_listen(address, errno);
  listener.listen(SOMAXCONN);
  return listener;
}

void Listener::listen(int backlog) const {
  if (::listen(descriptor(), backlog) != 0) fail_to_listen(address_, errno);
}

std::optional<Socket> Listener::accept() const {
  Descriptor accepted(
      [&] { return ::accept4(descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC); });
  if (accepted) return Socket(std::move(accepted));
  if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
    fail(ErrorCode::io, "cannot accept a connection on {}: {}", address_.to_string(), describe_errno(errno));
  }
  return std::nullopt;  // Any other error belongs to a client that has already gone.
}

}  // namespace perdure::net
