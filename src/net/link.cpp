#include "net/link.hpp"

#include <algorithm>

namespace perdure::net {
namespace {

constexpr std::size_t least_input_bytes = 4 * kib;
/// An input buffer grows to this for a stream of small frames, and beyond it only for one large frame.
constexpr std::size_t kept_buffer_bytes = 256 * kib;

}  // namespace

Transfer Link::receive() {
  const bool was_full = filled_bytes_ == input_.size();
  if (taken_bytes_ != 0) {
    filled_bytes_ -= taken_bytes_;
    std::memmove(input_.data(), input_.data() + taken_bytes_, filled_bytes_);
    taken_bytes_ = 0;
  }
  if (filled_bytes_ == input_.size() || (was_full && input_.size() < kept_buffer_bytes)) {
    input_.resize(std::max(least_input_bytes, 2 * input_.size()));
  } else if (filled_bytes_ == 0 && input_.size() > kept_buffer_bytes) {
    input_ = std::vector<char>(kept_buffer_bytes);
  }
  const Transfer got = socket_.receive(std::span(input_).subspan(filled_bytes_));
  filled_bytes_ += got.size_bytes;
  return got;
}

std::optional<Frame> Link::next() {
  const Bytes rest = std::as_bytes(std::span(input_)).first(filled_bytes_).subspan(taken_bytes_);
  if (rest.size() < sizeof(FrameHeader)) return std::nullopt;
  const auto header = load_unaligned<FrameHeader>(rest.data());
  header.check(protocol_, max_received_bytes_);
  if (rest.size() < sizeof header + header.payload_bytes) return std::nullopt;
  taken_bytes_ += sizeof header + header.payload_bytes;
  return header.with(rest.subspan(sizeof header, header.payload_bytes));
}

void Link::queue(const Frame& frame) {
  if (sent_bytes_ > unsent_bytes()) output_.erase(0, std::exchange(sent_bytes_, 0));
  const FrameHeader header = FrameHeader::of(frame, protocol_);
  output_.append(chars_of(bytes_of(header))).append(chars_of(frame.payload));
}

bool Link::flush() {
  const Transfer sent = socket_.send(std::string_view(output_).substr(sent_bytes_));
  sent_bytes_ += sent.size_bytes;
  if (unsent_bytes() == 0) {
    output_.clear();
    sent_bytes_ = 0;
    if (output_.capacity() > kept_buffer_bytes) output_.shrink_to_fit();
  }
  return !sent.has_ended;
}

}  // namespace perdure::net
