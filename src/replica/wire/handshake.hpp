#pragma once

// How a connection starts. The member sends a challenge, the caller a hello, and the member a welcome or a
// refusal. Hello and welcome each end in a keyed hash of the other side's random bytes and their own fields,
// so that both sides prove that they know the secret, and neither sends it.

#include <perdure/replica/status.hpp>

#include <array>
#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "base/uuid.hpp"
#include "net/channel.hpp"
#include "replica/wire/frames.hpp"

namespace perdure::replica {

enum class Purpose : std::uint8_t {
  client,     ///< Requests and questions follow.
  consensus,  ///< The Raft engine's own messages follow, in one direction.
  copy,       ///< The member sends its heap, and then entries as it applies them.
};

struct Hello {
  Purpose purpose = Purpose::client;
  /// Empty for one who only asks questions.
  std::string service{};
  /// Zeros if the caller knows none.
  Uuid cluster{};
  /// A member's own.
  MemberId id = 0;
  std::string address{};
};

struct Welcome {
  MemberId id = 0;
  Uuid cluster;
  std::chrono::milliseconds election_timeout{};
};

/// The member's side.
class Challenge {
 public:
  Challenge();

  [[nodiscard]] net::Frame frame() const { return frame_of(Kind::challenge, nonce_); }
  /// Throws `denied` for a wrong secret, and another `Error` for anything but a hello.
  Hello read_hello(const net::Frame& frame, std::string_view secret);
  [[nodiscard]] Encoder encode(const Welcome& welcome, std::string_view secret) const;

 private:
  std::array<std::byte, 16> nonce_;
  std::array<std::byte, 16> callers_nonce_{};
};

Encoder encode_refusal(const Error& reason);
[[noreturn]] void throw_refusal(const net::Frame& frame, std::string_view address);

struct Call {
  net::Socket socket;
  Welcome welcome;
};

/// The caller's side. Throws `Error`: the member's refusal, or `io` if it has not answered within `patience`.
Call dial(const std::string& address, const Hello& hello, std::string_view secret,
          std::chrono::milliseconds patience);

}  // namespace perdure::replica
