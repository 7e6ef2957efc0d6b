#pragma once

// The framing of the binary protocol: a header, and a body of extras, key and value. Numbers are big-endian.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace perdure::server::protocol {

inline constexpr std::size_t packet_header_bytes = 24;
inline constexpr std::uint8_t request_magic = 0x80;
inline constexpr std::uint8_t response_magic = 0x81;

enum class Status : std::uint16_t {
  success = 0x00,
  not_found = 0x01,
  exists = 0x02,
  too_large = 0x03,
  invalid_arguments = 0x04,
  not_stored = 0x05,
  non_numeric = 0x06,
  not_allowed = 0x20,
  unknown_opcode = 0x81,
  no_memory = 0x82,
  internal_error = 0x84,
};

/// Turns a number into its big-endian form, or back.
template <std::unsigned_integral T>
constexpr T swap_bytes(T value) {
  return static_cast<T>(__builtin_bswap64(value) >> (64 - 8 * sizeof(T)));
}

template <std::unsigned_integral T>
T load_big_endian(std::string_view bytes, std::size_t offset) {
  return swap_bytes(load_unaligned<T>(&bytes[offset]));
}

/// A number as a part of a response.
template <std::unsigned_integral T>
class BigEndian {
 public:
  explicit BigEndian(T value) { store_unaligned(bytes_.data(), swap_bytes(value)); }
  [[nodiscard]] std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::array<char, sizeof(T)> bytes_{};
};

struct RequestHeader {
  std::uint8_t magic;
  std::uint8_t opcode;
  std::size_t key_bytes;
  std::size_t extras_bytes;
  std::uint64_t body_bytes;
  std::uint32_t opaque;
  std::uint64_t cas;
};

/// `input` holds at least a header.
RequestHeader parse_request_header(std::string_view input);

struct Response {
  Status status = Status::success;
  std::uint64_t cas = 0;
  std::string_view extras{};
  std::string_view key{};
  std::string_view value{};
};

/// A response that has memcached's words for `status` as its value.
Response error_response(Status status);

void write_response(std::uint8_t opcode, std::uint32_t opaque, const Response& response, std::string& output);

}  // namespace perdure::server::protocol
