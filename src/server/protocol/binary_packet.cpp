#include "server/protocol/binary_packet.hpp"

namespace perdure::server::protocol {
namespace {

// Where the header's fields lie.
constexpr std::size_t magic_offset = 0;
constexpr std::size_t opcode_offset = 1;
constexpr std::size_t key_length_offset = 2;
constexpr std::size_t extras_length_offset = 4;
constexpr std::size_t status_offset = 6;
constexpr std::size_t body_length_offset = 8;
constexpr std::size_t opaque_offset = 12;
constexpr std::size_t cas_offset = 16;

std::string_view words_for(Status status) {
  switch (status) {
    case Status::not_found:
      return "Not found";
    case Status::exists:
      return "Data exists for key.";
    case Status::too_large:
      return "Too large.";
    case Status::invalid_arguments:
      return "Invalid arguments";
    case Status::not_stored:
      return "Not stored.";
    case Status::non_numeric:
      return "Non-numeric server-side value for incr or decr";
    case Status::not_allowed:
      return "Auth failure.";
    case Status::unknown_opcode:
      return "Unknown command";
    case Status::no_memory:
      return "Out of memory allocating item";
    default:
      return {};
  }
}

}  // namespace

RequestHeader parse_request_header(std::string_view input) {
  return {.magic = load_big_endian<std::uint8_t>(input, magic_offset),
          .opcode = load_big_endian<std::uint8_t>(input, opcode_offset),
          .key_bytes = load_big_endian<std::uint16_t>(input, key_length_offset),
          .extras_bytes = load_big_endian<std::uint8_t>(input, extras_length_offset),
          .body_bytes = load_big_endian<std::uint32_t>(input, body_length_offset),
          .opaque = load_big_endian<std::uint32_t>(input, opaque_offset),
          .cas = load_big_endian<std::uint64_t>(input, cas_offset)};
}

Response error_response(Status status) { return {.status = status, .value = words_for(status)}; }

void write_response(std::uint8_t opcode, std::uint32_t opaque, const Response& response,
                    std::string& output) {
  std::array<char, packet_header_bytes> header{};
  const auto put = [&](std::size_t offset, auto value) {
    store_unaligned(&header[offset], swap_bytes(value));
  };
  put(magic_offset, response_magic);
  put(opcode_offset, opcode);
  put(key_length_offset, static_cast<std::uint16_t>(response.key.size()));
  put(extras_length_offset, static_cast<std::uint8_t>(response.extras.size()));
  put(status_offset, static_cast<std::uint16_t>(response.status));
  put(body_length_offset,
      static_cast<std::uint32_t>(response.extras.size() + response.key.size() + response.value.size()));
  put(opaque_offset, opaque);
  put(cas_offset, response.cas);

  output.append(header.data(), header.size());
  for (const std::string_view part : {response.extras, response.key, response.value}) {
    if (!part.empty()) output.append(part);
  }
}

}  // namespace perdure::server::protocol
