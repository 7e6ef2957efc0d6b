#pragma once

// Any bytes as one line of UTF-8 that is safe to show on a terminal, and back.

#include <perdure/detail/function_ref.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace perdure::cli {

inline constexpr std::string_view escape_rule =
    R"(The escapes are \\ for a backslash, \t, \n, \r, and \x with two hex digits)";

/// Hands `emit` the escaped form piece by piece, so that a large value needs no copy.
void escape(std::string_view bytes, detail::FunctionRef<void(std::string_view)> emit);
std::string escaped(std::string_view bytes);

/// For a message: the start of `bytes`, escaped and in quotes.
std::string excerpt(std::string_view bytes);

/// For prose that may hold a user's bytes: as `escaped`, but backslashes and newlines stay.
std::string printable(std::string_view text);

/// Two hex digits a byte.
std::string in_hex(std::string_view bytes);

/// Reads what follows a backslash, and gives the byte that it stands for, or nothing if it is no escape.
/// `next_byte` gives a negative number at the end.
std::optional<char> read_escape(detail::FunctionRef<int()> next_byte);

/// Nothing if an escape is bad.
std::optional<std::string> unescaped(std::string_view text);

}  // namespace perdure::cli
