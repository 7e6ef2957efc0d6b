#include "net/channel.hpp"

#include <poll.h>

#include <array>

#include "base/error.hpp"

namespace perdure::net {

Channel::Channel(Socket socket, Protocol protocol, std::size_t max_received_bytes)
    : socket_(std::move(socket)), protocol_(protocol), max_received_bytes_(max_received_bytes) {}

bool Channel::send(const Frame& frame, Deadline deadline) {
  const FrameHeader header = FrameHeader::of(frame, protocol_);
  // A small frame then takes one packet.
  std::array<std::byte, kib> start;
  const Bytes lead = frame.payload.first(std::min(frame.payload.size(), start.size() - sizeof header));
  store_unaligned(start.data(), header);
  std::copy(lead.begin(), lead.end(), start.begin() + sizeof header);
  const std::lock_guard turn(send_mutex_);
  return send_all(Bytes(start).first(sizeof header + lead.size()), deadline) &&
         send_all(frame.payload.subspan(lead.size()), deadline);
}

std::optional<Frame> Channel::receive(Deadline deadline) {
  FrameHeader header{};
  if (!receive_all(mutable_bytes_of(header), deadline)) return std::nullopt;
  header.check(protocol_, max_received_bytes_);
  if (received_.size() < header.payload_bytes) received_.resize(header.payload_bytes);
  const MutableBytes payload = MutableBytes(received_).first(header.payload_bytes);
  if (!receive_all(payload, deadline)) return std::nullopt;
  return header.with(payload);
}

bool Channel::send_all(Bytes bytes, Deadline deadline) const {
  while (!bytes.empty()) {
    const Transfer sent = socket_.send({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    if (sent.has_ended || (sent.size_bytes == 0 && !socket_.await(POLLOUT, deadline))) return false;
    bytes = bytes.subspan(sent.size_bytes);
  }
  return true;
}

bool Channel::receive_all(MutableBytes into, Deadline deadline) const {
  while (!into.empty()) {
    const Transfer got = socket_.receive({reinterpret_cast<char*>(into.data()), into.size()});
    if (got.has_ended) return false;
    if (got.size_bytes == 0 && !socket_.await(POLLIN, deadline)) {
      fail(ErrorCode::io, "no message came in time");
    }
    into = into.subspan(got.size_bytes);
  }
  return true;
}

}  // namespace perdure::net
