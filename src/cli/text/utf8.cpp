#include "cli/text/utf8.hpp"

#include <array>
#include <bit>

namespace perdure::cli {

std::optional<Utf8Character> first_character(std::string_view bytes) {
  constexpr std::array<char32_t, 5> smallest_code_of_size = {0, 0, 0x80, 0x800, 0x10000};
  if (bytes.empty()) return std::nullopt;
  const auto lead = static_cast<unsigned char>(bytes[0]);
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size == 0) return Utf8Character{lead, 1};
  if (size == 1 || size > 4 || size > bytes.size()) return std::nullopt;

  char32_t code = lead & (0x7fU >> size);
  for (const char each : bytes.substr(1, size - 1)) {
    const auto follower = static_cast<unsigned char>(each);
    if (std::countl_one(follower) != 1) return std::nullopt;
    code = (code << 6) | (follower & 0x3fU);
  }
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < smallest_code_of_size[size] || is_surrogate || code > 0x10ffff) return std::nullopt;
  return Utf8Character{code, size};
}

bool is_utf8(std::string_view bytes) {
  while (const auto character = first_character(bytes)) bytes.remove_prefix(character->size_bytes);
  return bytes.empty();
}

}  // namespace perdure::cli
