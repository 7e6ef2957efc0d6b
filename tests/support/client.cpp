#include "support/client.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "base/format.hpp"

namespace perdure::testing {
namespace {

template <class Address>
Descriptor connect_to(int family, const Address& address) {
  Descriptor socket([&] { return ::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0); });
  const timeval patience = {.tv_sec = 60, .tv_usec = 0};
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  if (family == AF_INET) ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::system_error(errno, std::generic_category(), "connect");
  }
  return socket;
}

}  // namespace

Client::Client(std::uint16_t port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socket_ = connect_to(AF_INET, address);
}

Client::Client(const std::filesystem::path& socket_path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  socket_path.string().copy(address.sun_path, sizeof address.sun_path - 1);
  socket_ = connect_to(AF_UNIX, address);
}

bool Client::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN) throw std::runtime_error("the server takes no more");
    if (count < 0 && errno != EINTR) return false;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return true;
}

std::size_t Client::send_some(std::string_view bytes) {
  const ssize_t count = ::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
}

void Client::end_sending() { ::shutdown(descriptor(), SHUT_WR); }

bool Client::receive_more() {
  std::array<char, 65536> buffer;
  const ssize_t count = ::recv(descriptor(), buffer.data(), buffer.size(), 0);
  if (count < 0 && errno == EAGAIN) {
    throw std::runtime_error("the server says no more after: " + received_.substr(0, 1000));
  }
  if (count > 0) received_.append(buffer.data(), static_cast<std::size_t>(count));
  return count > 0 || (count < 0 && errno == EINTR);
}

std::string Client::take(std::size_t count) {
  std::string front = received_.substr(0, count);
  received_.erase(0, count);
  return front;
}

std::string Client::read_until(std::string_view ending) {
  for (std::size_t searched = 0;;) {
    if (const std::size_t at = received_.find(ending, searched); at != std::string::npos) {
      return take(at + ending.size());
    }
    searched = received_.size() - std::min(received_.size(), ending.size());
    if (!receive_more()) return take(received_.size());
  }
}

std::string Client::read_bytes(std::size_t count) {
  while (received_.size() < count && receive_more()) continue;
  return take(count);
}

std::string Client::read_to_end() { return read_bytes(std::string::npos); }

std::string Client::read_line() {
  std::string line = read_until("\r\n");
  if (line.ends_with("\r\n")) line.resize(line.size() - 2);
  return line;
}

bool Client::has_news(std::chrono::milliseconds patience) {
  pollfd wanted = {descriptor(), POLLIN, 0};
  return !received_.empty() || ::poll(&wanted, 1, static_cast<int>(patience.count())) > 0;
}

std::string Client::ask(std::string_view command) {
  send(std::string(command) + "\r\n");
  return read_line();
}

std::string Client::set(std::string_view key, std::string_view value, std::int64_t expiry) {
  return ask(format_text("set {} 0 {} {}\r\n{}", key, expiry, value.size(), value));
}

std::optional<std::string> Client::get(std::string_view key) {
  const std::string line = ask(format_text("get {}", key));
  if (line == "END") return std::nullopt;
  if (!line.starts_with(format_text("VALUE {} ", key))) throw std::runtime_error("get: " + line);
  std::string value = read_bytes(std::stoull(line.substr(line.rfind(' '))));
  if (read_until("END\r\n") != "\r\nEND\r\n") throw std::runtime_error("get: no END");
  return value;
}

std::map<std::string, std::string> Client::stats(std::string_view group) {
  constexpr std::string_view prefix = "STAT ";
  std::map<std::string, std::string> values;
  for (std::string line = ask(format_text("stats {}", group)); line != "END"; line = read_line()) {
    if (!line.starts_with(prefix)) throw std::runtime_error("stats: " + line);
    const std::size_t space = line.find(' ', prefix.size());
    values[line.substr(prefix.size(), space - prefix.size())] = line.substr(space + 1);
  }
  return values;
}

}  // namespace perdure::testing
