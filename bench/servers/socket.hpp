#pragma once

// TCP on the loopback interface.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace perdure::bench {

/// A server that is silent for this long has hung.
inline constexpr int reply_patience_seconds = 120;

/// Returns a system call's result. If that is negative, throws "cannot `action`" with the reason.
int check_call(int result, const char* action);

/// An open file descriptor.
class Handle {
 public:
  explicit Handle(int descriptor) : descriptor_(descriptor) {}
  Handle(Handle&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Handle();

  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_;
};

/// A free port. It stays bound, so that no other program is given it while a server starts or restarts. A
/// server can still listen on it with SO_REUSEADDR.
class ReservedPort {
 public:
  ReservedPort();

  [[nodiscard]] std::uint16_t number() const { return number_; }

 private:
  Handle socket_;
  std::uint16_t number_ = 0;
};

/// A connection to a server. Its calls throw once the server has closed it.
class Socket {
 public:
  /// None if nothing listens there.
  static std::optional<Socket> connect(std::uint16_t port);

  /// Never blocks. Returns how many bytes were taken.
  [[nodiscard]] std::size_t send_some(std::string_view bytes) const;
  void send_all(std::string_view bytes) const;
  /// Waits for at least one byte, and returns how many came.
  [[nodiscard]] std::size_t receive_some(std::span<char> buffer) const;

  [[nodiscard]] int descriptor() const { return handle_.get(); }

 private:
  explicit Socket(Handle handle) : handle_(std::move(handle)) {}

  Handle handle_;
};

}  // namespace perdure::bench
