#include "replica/wire/addresses.hpp"

#include <algorithm>
#include <charconv>

#include "replica/wire/frames.hpp"

namespace perdure::replica {
namespace {

bool is_host(std::string_view host) {
  const bool is_bracketed = host.size() > 2 && host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  return std::ranges::all_of(host, [&](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '.' || letter == '-' || letter == '_' ||
           (is_bracketed && (letter == ':' || letter == '%'));
  });
}

}  // namespace

std::string checked_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const char* const end = text.data() + text.size();
  std::uint16_t port = 0;
  const auto parsed =
      std::from_chars(text.data() + (colon == std::string_view::npos ? 0 : colon + 1), end, port);
  if (parsed.ec != std::errc() || parsed.ptr != end || port == 0 || !is_host(host) ||
      text.size() > max_address_bytes) {
    fail(ErrorCode::invalid_argument,
         "'{}' is no member's address. Give HOST:PORT, with a port from 1 to 65535", printable(text));
  }
  return format_text("{}:{}", host.empty() ? "127.0.0.1" : host, port);
}

std::string decode_address(Decoder& in) {
  const std::string_view text = in.text();
  return text.empty() ? std::string() : checked_address(text);
}

std::string format_id(MemberId id) { return format_text("{:016x}", id); }

std::string printable(std::string_view text) {
  std::string line(text.substr(0, kib));
  std::ranges::replace_if(line, [](char letter) { return (letter & 0xe0) == 0 || letter == 0x7f; }, '?');
  return line;
}

const Seat* find_seat(std::span<const Seat> seats, MemberId id) {
  const auto found = std::ranges::find(seats, id, &Seat::id);
  return found == seats.end() ? nullptr : &*found;
}

}  // namespace perdure::replica
