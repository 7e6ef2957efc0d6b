#pragma once

// Decimal numbers as memcached reads them, which is by the rules of `strtoull`: white space and a sign may
// come first, and white space ends the number whatever follows. A 32-bit field keeps the low bits.

#include <charconv>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace perdure::server::protocol {

struct Decimal {
  /// In two's complement.
  std::uint64_t bits = 0;
  bool has_minus = false;
};

constexpr bool is_white_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline std::optional<Decimal> parse_decimal(std::string_view text) {
  while (!text.empty() && is_white_space(text.front())) text.remove_prefix(1);
  const bool has_minus = text.starts_with('-');
  if (has_minus || text.starts_with('+')) text.remove_prefix(1);
  std::uint64_t magnitude = 0;
  const char* const start = text.data();
  const char* const end = start + text.size();
  const auto [stop, error] = std::from_chars(start, end, magnitude);
  if (error != std::errc{} || (stop != end && *stop != '\0' && !is_white_space(*stop))) return std::nullopt;
  return Decimal{.bits = has_minus ? 0 - magnitude : magnitude, .has_minus = has_minus};
}

inline std::optional<std::uint64_t> parse_uint64(std::string_view text) {
  const std::optional<Decimal> number = parse_decimal(text);
  if (!number || (number->has_minus && static_cast<std::int64_t>(number->bits) < 0)) return std::nullopt;
  return number->bits;
}

inline std::optional<std::uint32_t> parse_uint32(std::string_view text) {
  const std::optional<std::uint64_t> number = parse_uint64(text);
  if (!number) return std::nullopt;
  return static_cast<std::uint32_t>(*number);
}

inline std::optional<std::int32_t> parse_int32(std::string_view text) {
  const std::optional<Decimal> number = parse_decimal(text);
  if (!number) return std::nullopt;
  const auto value = static_cast<std::int64_t>(number->bits);
  if (number->has_minus ? value > 0 : value < 0) return std::nullopt;
  return static_cast<std::int32_t>(value);
}

/// The length of a data block, which with its line end must fit in 31 bits.
inline std::optional<std::size_t> parse_data_length(std::string_view text) {
  const std::optional<std::int32_t> length = parse_int32(text);
  if (!length || *length < 0 || *length > std::numeric_limits<std::int32_t>::max() - 2) return std::nullopt;
  return static_cast<std::size_t>(*length);
}

}  // namespace perdure::server::protocol
