#pragma once

#include <cstdint>
#include <string_view>

#include "server/protocol/binary_packet.hpp"
#include "server/protocol/turn.hpp"

namespace perdure::server::protocol {

/// A request whose lengths suit its opcode. Its value may not have arrived yet.
struct BinaryRequest {
  Turn& turn;
  RequestHeader header;
  std::string_view extras;
  std::string_view key;
  /// A quiet get says nothing of a miss, and any other quiet command nothing of success.
  bool is_quiet;
};

/// The parts that a request's body must have.
struct BodyShape {
  enum class Part : std::uint8_t { absent, optional, required };

  Part extras = Part::absent;
  std::uint8_t extras_bytes = 0;
  Part key = Part::absent;
  bool may_have_value = false;
};

struct BinaryCommand {
  /// Null if the opcode is unknown.
  void (*serve)(BinaryRequest&) = nullptr;
  BodyShape shape{};
  bool is_quiet = false;
};

const BinaryCommand& binary_command(std::uint8_t opcode);

}  // namespace perdure::server::protocol
