#include "cli/text/escape.hpp"

#include <array>
#include <charconv>

#include "cli/text/utf8.hpp"

namespace perdure::cli {
namespace {

constexpr std::string_view named_bytes = "\\\t\n\r";
constexpr std::string_view their_letters = "\\tnr";
constexpr std::size_t excerpt_bytes = 40;

/// Whether a character would command a terminal, end or reorder a line, or pass for a byte order mark.
bool is_control(char32_t code) {
  const auto within = [code](char32_t first, char32_t last) { return code >= first && code <= last; };
  return code < 0x20 || within(0x7f, 0x9f) || within(0x2028, 0x202e) || within(0x2066, 0x2069) ||
         code == 0xfeff;
}

/// How many of the first bytes stand for themselves.
std::size_t plain_prefix(std::string_view bytes) {
  std::size_t length = 0;
  while (length < bytes.size() && bytes[length] != '\\') {
    if (bytes[length] >= ' ' && bytes[length] <= '~') {
      ++length;
      continue;
    }
    const auto character = first_character(bytes.substr(length));
    if (!character || is_control(character->code)) break;
    length += character->size_bytes;
  }
  return length;
}

std::string escape_of(char byte) {
  const std::size_t named = named_bytes.find(byte);
  if (named != std::string_view::npos) return {'\\', their_letters[named]};
  return "\\x" + in_hex({&byte, 1});
}

}  // namespace

void escape(std::string_view bytes, detail::FunctionRef<void(std::string_view)> emit) {
  while (!bytes.empty()) {
    const std::size_t length = plain_prefix(bytes);
    if (length > 0) {
      emit(bytes.substr(0, length));
      bytes.remove_prefix(length);
    } else {
      emit(escape_of(bytes.front()));
      bytes.remove_prefix(1);
    }
  }
}

std::string escaped(std::string_view bytes) {
  std::string text;
  escape(bytes, [&](std::string_view piece) { text.append(piece); });
  return text;
}

std::string excerpt(std::string_view bytes) {
  std::string text = "'";
  text.append(escaped(bytes.substr(0, excerpt_bytes)));
  return text.append(bytes.size() > excerpt_bytes ? "...'" : "'");
}

std::string printable(std::string_view text) {
  std::string shown;
  escape(text, [&](std::string_view piece) {
    if (piece == "\\\\") piece = "\\";
    if (piece == "\\n") piece = "\n";
    shown.append(piece);
  });
  return shown;
}

std::string in_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * bytes.size());
  for (const char each : bytes) {
    const auto byte = static_cast<unsigned char>(each);
    text.append({digits[byte / 16], digits[byte % 16]});
  }
  return text;
}

std::optional<char> read_escape(detail::FunctionRef<int()> next_byte) {
  const auto letter = static_cast<char>(next_byte());
  if (const std::size_t named = their_letters.find(letter); named != std::string_view::npos) {
    return named_bytes[named];
  }
  if (letter != 'x') return std::nullopt;
  const std::array digits = {static_cast<char>(next_byte()), static_cast<char>(next_byte())};
  const char* const end = digits.data() + digits.size();
  unsigned char byte = 0;
  if (std::from_chars(digits.data(), end, byte, 16).ptr != end) return std::nullopt;
  return static_cast<char>(byte);
}

std::optional<std::string> unescaped(std::string_view text) {
  std::size_t at = 0;
  const auto next_byte = [&] { return at < text.size() ? static_cast<unsigned char>(text[at++]) : -1; };
  std::string bytes;
  while (at < text.size()) {
    std::optional<char> byte = text[at++];
    if (byte == '\\') byte = read_escape(next_byte);
    if (!byte) return std::nullopt;
    bytes.push_back(*byte);
  }
  return bytes;
}

}  // namespace perdure::cli
