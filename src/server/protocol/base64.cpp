#include "server/protocol/base64.hpp"

#include <array>
#include <cstdint>

namespace perdure::server::protocol {
namespace {

constexpr std::uint8_t not_a_sextet = 64;

constexpr std::array<std::uint8_t, 256> sextets = [] {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<std::uint8_t, 256> table{};
  table.fill(not_a_sextet);
  std::uint8_t value = 0;
  for (const char c : alphabet) table[static_cast<unsigned char>(c)] = value++;
  return table;
}();

}  // namespace

std::string_view decode_base64(std::string_view text, std::span<char> buffer) {
  if (text.size() % 4 != 0 || text.size() > buffer.size()) return {};
  for (int padding = 0; padding < 2 && text.ends_with('='); ++padding) text.remove_suffix(1);

  std::size_t size = 0;
  std::uint32_t bits = 0;
  unsigned bit_count = 0;
  for (const char c : text) {
    const std::uint8_t sextet = sextets[static_cast<unsigned char>(c)];
    if (sextet == not_a_sextet) return {};
    bits = bits << 6 | sextet;
    bit_count += 6;
    if (bit_count >= 8) {
      bit_count -= 8;
      buffer[size++] = static_cast<char>(bits >> bit_count);
    }
  }
  return {buffer.data(), size};
}

}  // namespace perdure::server::protocol
