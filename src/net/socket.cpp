#include "net/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"

namespace perdure::net {
namespace {

Transfer transfer_of(ssize_t result) {
  if (result > 0) return {static_cast<std::size_t>(result)};
  return {0, result == 0 || (errno != EAGAIN && errno != EINTR)};
}

void set_option(const Socket& socket, int level, int option, std::int64_t value) {
  const auto narrow = static_cast<int>(value);
  ::setsockopt(socket.descriptor(), level, option, &narrow, sizeof narrow);
}

/// Returns 0, or the `errno` of the failure.
int connect_socket(const Socket& socket, const Address& address, Deadline deadline) {
  if (::connect(socket.descriptor(), address.data(), address.size_bytes()) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  if (!socket.await(POLLOUT, deadline)) return ETIMEDOUT;
  int error_number = 0;
  socklen_t size_bytes = sizeof error_number;
  ::getsockopt(socket.descriptor(), SOL_SOCKET, SO_ERROR, &error_number, &size_bytes);
  // If nothing listens on a local port, the kernel may lend that very port to the caller.
  if (error_number == 0 && Address::local_of(socket.descriptor()).to_string() == address.to_string()) {
    return ECONNREFUSED;
  }
  return error_number;
}

}  // namespace

int poll_timeout_ms(Deadline deadline) {
  using std::chrono::milliseconds;
  constexpr milliseconds longest = std::chrono::hours(24);
  const milliseconds left =
      deadline ? std::chrono::ceil<milliseconds>(*deadline - std::chrono::steady_clock::now()) : longest;
  return static_cast<int>(std::clamp(left, milliseconds(0), longest).count());
}

Descriptor open_socket(const Address& address) {
  return Descriptor(
      [&] { return ::socket(address.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
}

Socket Socket::connect(std::span<const Address> addresses, std::chrono::milliseconds patience) {
  std::string failure;
  for (const Address& address : addresses) {
    Socket socket(open_socket(address));
    const int error_number =
        socket.descriptor_ ? connect_socket(socket, address, std::chrono::steady_clock::now() + patience)
                           : errno;
    if (error_number == 0) {
      set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
      return socket;
    }
    failure = format_text("{}: {}", address.to_string(), describe_errno(error_number));
  }
  fail(ErrorCode::io, "cannot connect to {}", failure);
}

bool Socket::await(short events, Deadline deadline) const {
  while (true) {
    pollfd wanted = {descriptor(), events, 0};
    const int timeout_ms = poll_timeout_ms(deadline);
    const int ready = ::poll(&wanted, 1, timeout_ms);
    if (ready < 0 && errno != EINTR) fail_system(errno, "a socket", "wait");
    if (ready > 0 || timeout_ms == 0) return ready > 0;
  }
}

void Socket::shut_down() const { ::shutdown(descriptor(), SHUT_RDWR); }

void Socket::give_up_after(std::chrono::seconds silence) const {
  const std::int64_t probe_interval_s = std::max<std::int64_t>(silence.count() / 4, 1);
  set_option(*this, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(*this, IPPROTO_TCP, TCP_KEEPIDLE, probe_interval_s);
  set_option(*this, IPPROTO_TCP, TCP_KEEPINTVL, probe_interval_s);
  set_option(*this, IPPROTO_TCP, TCP_USER_TIMEOUT, std::chrono::milliseconds(silence).count());
}

Transfer Socket::receive(std::span<char> buffer) const {
  return transfer_of(::recv(descriptor(), buffer.data(), buffer.size(), 0));
}

Transfer Socket::send(std::string_view bytes) const {
  if (bytes.empty()) return {};
  return transfer_of(::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
}

}  // namespace perdure::net
