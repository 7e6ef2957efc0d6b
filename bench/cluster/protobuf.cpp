#include "cluster/protobuf.hpp"

#include <stdexcept>

namespace perdure::bench {
namespace {

constexpr unsigned varint_wire_type = 0;
constexpr unsigned bytes_wire_type = 2;

[[noreturn]] void throw_malformed_protobuf() { throw std::runtime_error("a reply is malformed"); }

void append_varint(std::uint64_t number, std::string& message) {
  for (; number >= 0x80; number >>= 7) message += static_cast<char>(number | 0x80);
  message += static_cast<char>(number);
}

std::uint64_t take_varint(std::string_view& message) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && !message.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(message.front());
    message.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  throw_malformed_protobuf();
}

}  // namespace

void append_protobuf_field(unsigned field, std::string_view bytes, std::string& message) {
  append_varint(field << 3 | bytes_wire_type, message);
  append_varint(bytes.size(), message);
  message += bytes;
}

ProtobufField find_protobuf_field(unsigned field, std::string_view message) {
  while (!message.empty()) {
    const std::uint64_t tag = take_varint(message);
    ProtobufField found{.number = take_varint(message), .bytes = {}};
    if (tag % 8 == bytes_wire_type && found.number <= message.size()) {
      found.bytes = message.substr(0, found.number);
      message.remove_prefix(found.number);
    } else if (tag % 8 != varint_wire_type) {
      throw_malformed_protobuf();
    }
    if (tag >> 3 == field) return found;
  }
  return {};
}

}  // namespace perdure::bench
