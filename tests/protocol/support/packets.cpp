#include "protocol/support/packets.hpp"

#include <ostream>

#include "base/format.hpp"
#include "protocol/support/memory_store.hpp"

namespace perdure::testing {
namespace {

std::uint64_t number_in(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

}  // namespace

std::string big_endian(std::uint64_t value, std::size_t size_bytes) {
  std::string bytes;
  while (size_bytes-- != 0) bytes += static_cast<char>(value >> (8 * size_bytes));
  return bytes;
}

std::string item_extras(std::uint32_t flags, std::uint32_t expiry) {
  return big_endian(flags, 4) + big_endian(expiry, 4);
}

std::string number_extras(std::uint64_t delta, std::uint64_t initial, std::uint32_t expiry) {
  return big_endian(delta, 8) + big_endian(initial, 8) + big_endian(expiry, 4);
}

std::string Packet::bytes(std::optional<std::uint32_t> body_bytes) const {
  const std::string body = extras + key + value;
  return "\x80" + big_endian(static_cast<std::uint8_t>(opcode), 1) + big_endian(key.size(), 2) +
         big_endian(extras.size(), 1) + big_endian(0, 3) + big_endian(body_bytes.value_or(body.size()), 4) +
         big_endian(opaque, 4) + big_endian(cas, 8) + body;
}

std::ostream& operator<<(std::ostream& stream, const Packet& packet) {
  return stream << format_text(
             "{{opcode {:#x}, status {:#x}, extras {:#x} in {}, key '{}', value '{}' in {}, cas {}, opaque "
             "{}}}",
             static_cast<unsigned>(packet.opcode), packet.status, number_in(packet.extras),
             packet.extras.size(), packet.key, packet.value.substr(0, 60), packet.value.size(), packet.cas,
             packet.opaque);
}

std::size_t body_size_of(std::string_view header) { return number_in(header.substr(8, 4)); }

std::vector<Packet> parse_responses(std::string_view bytes) {
  std::vector<Packet> packets;
  while (!bytes.empty()) {
    insist(bytes.size() >= header_size && bytes[0] == '\x81' && bytes[5] == 0, "a response has a header");
    const std::size_t key_size = number_in(bytes.substr(2, 2));
    const std::size_t extras_size = number_in(bytes.substr(4, 1));
    const std::string_view body = bytes.substr(header_size, body_size_of(bytes));
    insist(body.size() == body_size_of(bytes) && extras_size + key_size <= body.size(),
           "a response is whole");
    packets.push_back({.opcode = static_cast<Opcode>(bytes[1]),
                       .status = static_cast<std::uint16_t>(number_in(bytes.substr(6, 2))),
                       .extras = std::string(body.substr(0, extras_size)),
                       .key = std::string(body.substr(extras_size, key_size)),
                       .value = std::string(body.substr(extras_size + key_size)),
                       .cas = number_in(bytes.substr(16, 8)),
                       .opaque = static_cast<std::uint32_t>(number_in(bytes.substr(12, 4)))});
    bytes.remove_prefix(header_size + body.size());
  }
  return packets;
}

}  // namespace perdure::testing
