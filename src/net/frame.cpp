#include "net/frame.hpp"

#include "base/checksum.hpp"
#include "base/error.hpp"

namespace perdure::net {

FrameHeader FrameHeader::of(const Frame& frame, Protocol protocol) {
  const auto size_bytes = static_cast<std::uint32_t>(frame.payload.size());
  FrameHeader header = {protocol.magic, protocol.version, frame.kind, frame.call, size_bytes, 0};
  header.checksum = checksum_of_fields(header, perdure::checksum(frame.payload));
  return header;
}

void FrameHeader::check(Protocol protocol, std::size_t max_payload_bytes) const {
  if (magic != protocol.magic) fail(ErrorCode::io, "the other end speaks another protocol");
  if (version != protocol.version) {
    fail(ErrorCode::unsupported, "the other end speaks version {} of the protocol, and this one version {}",
         version, protocol.version);
  }
  if (payload_bytes > max_payload_bytes) {
    fail(ErrorCode::io, "a message of {} bytes is above the limit of {}", payload_bytes, max_payload_bytes);
  }
}

Frame FrameHeader::with(Bytes payload) const {
  if (checksum != checksum_of_fields(*this, perdure::checksum(payload))) {
    fail(ErrorCode::io, "a message fails its checksum");
  }
  return {kind, call, payload};
}

}  // namespace perdure::net
