#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "net/address.hpp"
#include "net/socket.hpp"

namespace perdure::net {

/// A socket that has its address. Clients are refused until `listen`. Failures throw `Error`.
class Listener {
 public:
  /// One for each address of each host. Those that ask for port 0 all get the same free port.
  static std::vector<Listener> bind_tcp(std::span<const std::string> hosts, std::uint16_t default_port);
  /// Replaces a socket that a dead process has left there, and nothing else. It listens at once, or another
  /// process would take it for dead. The file ends with this object.
  static Listener bind_path(const std::string& path, unsigned mode);

  Listener(Listener&&) noexcept = default;
  Listener& operator=(Listener&&) = delete;
  ~Listener();

  void listen(int backlog) const;

  /// Nothing if no client waits. Throws if the process is out of descriptors or memory.
  [[nodiscard]] std::optional<Socket> accept() const;

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] const Address& address() const { return address_; }

 private:
  explicit Listener(Descriptor bound);

  Descriptor descriptor_;
  Address address_;
};

}  // namespace perdure::net
