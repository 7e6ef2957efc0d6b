#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace perdure::cli {

struct Utf8Character {
  char32_t code = 0;
  std::size_t size_bytes = 0;
};

/// The character at the start of `bytes`, if they start with well-formed UTF-8 (RFC 3629).
std::optional<Utf8Character> first_character(std::string_view bytes);

bool is_utf8(std::string_view bytes);

}  // namespace perdure::cli
