#include "net/address.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <memory>

#include "base/error.hpp"

namespace perdure::net {
namespace {

struct HostAndPort {
  std::string host;
  std::uint16_t port;
};

HostAndPort split_address(std::string_view text, std::uint16_t default_port) {
  std::string_view host = text;
  std::uint16_t port = default_port;
  // An IPv6 address has several colons, and needs brackets to take a port.
  if (const std::size_t colon = text.rfind(':');
      colon != std::string_view::npos && (colon == text.find(':') || text[colon - 1] == ']')) {
    host = text.substr(0, colon);
    const char* const end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data() + colon + 1, end, port);
    if (parsed.ec != std::errc() || parsed.ptr != end) {
      fail(ErrorCode::invalid_argument, "the address '{}' does not end in a port from 0 to 65535", text);
    }
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty()) fail(ErrorCode::invalid_argument, "the address '{}' names no host", text);
  return {std::string(host), port};
}

}  // namespace

std::vector<Address> Address::resolve(std::string_view text, std::uint16_t default_port) {
  const auto [host, port] = split_address(text, default_port);
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int status = ::getaddrinfo(host.c_str(), nullptr, &hints, &first); status != 0) {
    fail(ErrorCode::invalid_argument, "cannot find the address '{}': {}", host, ::gai_strerror(status));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<Address> addresses;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    Address& address = addresses.emplace_back();
    std::memcpy(&address.storage_, found->ai_addr, found->ai_addrlen);
    address.size_bytes_ = found->ai_addrlen;
    address.set_port(port);
  }
  return addresses;
}

Address Address::of_path(std::string_view path) {
  sockaddr_un local{};
  if (path.empty() || path.size() >= sizeof local.sun_path) {
    fail(ErrorCode::invalid_argument, "a socket's path has 1 to {} bytes, and '{}' has {}",
         sizeof local.sun_path - 1, path, path.size());
  }
  local.sun_family = AF_UNIX;
  std::ranges::copy(path, local.sun_path);
  Address address;
  std::memcpy(&address.storage_, &local, sizeof local);
  address.size_bytes_ = sizeof local;
  return address;
}

Address Address::local_of(int descriptor) {
  Address address;
  ::getsockname(descriptor, reinterpret_cast<sockaddr*>(&address.storage_), &address.size_bytes_);
  return address;
}

Address Address::peer_of(int descriptor) {
  Address address;
  ::getpeername(descriptor, reinterpret_cast<sockaddr*>(&address.storage_), &address.size_bytes_);
  return address;
}

std::uint16_t Address::port() const {
  if (family() == AF_INET) return ntohs(as<sockaddr_in>().sin_port);
  return family() == AF_INET6 ? ntohs(as<sockaddr_in6>().sin6_port) : 0;
}

void Address::set_port(std::uint16_t port) {
  if (family() == AF_INET) reinterpret_cast<sockaddr_in&>(storage_).sin_port = htons(port);
  if (family() == AF_INET6) reinterpret_cast<sockaddr_in6&>(storage_).sin6_port = htons(port);
}

bool Address::is_local_only() const {
  if (family() == AF_INET)
    return ntohl(as<sockaddr_in>().sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  return family() != AF_INET6 || IN6_IS_ADDR_LOOPBACK(&as<sockaddr_in6>().sin6_addr);
}

std::string Address::to_string() const {
  std::array<char, INET6_ADDRSTRLEN> host{};
  switch (family()) {
    case AF_INET:
      ::inet_ntop(AF_INET, &as<sockaddr_in>().sin_addr, host.data(), host.size());
      return format_text("{}:{}", host.data(), port());
    case AF_INET6:
      ::inet_ntop(AF_INET6, &as<sockaddr_in6>().sin6_addr, host.data(), host.size());
      return format_text("[{}]:{}", host.data(), port());
    case AF_UNIX:
      return as<sockaddr_un>().sun_path;
    default:
      return "unknown";
  }
}

}  // namespace perdure::net
