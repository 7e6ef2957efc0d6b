#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::net {

/// A TCP address, or the path of a Unix socket.
class Address {
 public:
  /// The addresses of `HOST`, `HOST:PORT` or `[IPV6]:PORT`. Throws if there is none.
  static std::vector<Address> resolve(std::string_view text, std::uint16_t default_port);
  /// Throws if the path is too long for a socket.
  static Address of_path(std::string_view path);
  static Address local_of(int descriptor);
  static Address peer_of(int descriptor);

  [[nodiscard]] int family() const { return storage_.ss_family; }
  [[nodiscard]] const sockaddr* data() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  [[nodiscard]] socklen_t size_bytes() const { return size_bytes_; }

  /// 0 for a Unix socket.
  [[nodiscard]] std::uint16_t port() const;
  void set_port(std::uint16_t port);

  /// Whether other machines cannot reach it.
  [[nodiscard]] bool is_local_only() const;

  /// `127.0.0.1:11211`, `[::1]:11211` or a path.
  [[nodiscard]] std::string to_string() const;

 private:
  template <class T>
  [[nodiscard]] const T& as() const {
    return reinterpret_cast<const T&>(storage_);
  }

  sockaddr_storage storage_{};
  socklen_t size_bytes_ = sizeof storage_;
};

}  // namespace perdure::net
