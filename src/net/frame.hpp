#pragma once

#include <cstdint>

#include "base/bytes.hpp"

namespace perdure::net {

/// What both ends of a connection must agree on.
struct Protocol {
  std::uint32_t magic = 0;
  std::uint16_t version = 0;
};

struct Frame {
  std::uint16_t kind = 0;
  /// Ties a reply to its request.
  std::uint32_t call = 0;
  Bytes payload{};
};

/// What comes before a frame's payload. Its checks throw `Error`.
struct FrameHeader {
  static FrameHeader of(const Frame& frame, Protocol protocol);

  /// Before the payload is read.
  void check(Protocol protocol, std::size_t max_payload_bytes) const;
  [[nodiscard]] Frame with(Bytes payload) const;

  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t kind;
  std::uint32_t call;
  std::uint32_t payload_bytes;
  /// Of the fields above, seeded with that of the payload.
  std::uint64_t checksum;
};

}  // namespace perdure::net
