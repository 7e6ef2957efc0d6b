#include "server/protocol/lookahead.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "server/protocol/binary_packet.hpp"
#include "server/protocol/text_request.hpp"

namespace perdure::server::protocol {
namespace {

/// Enough for a command with the longest key.
constexpr std::size_t line_window_bytes = 512;

class ComingKeys {
 public:
  void add(std::string_view key) {
    if (!key.empty() && key.size() <= max_key_bytes) keys_[size_++] = key;
  }

  /// One key alone has nothing to overlap with.
  void tell(Store& store) const {
    if (size_ > 1) store.prefetch(std::span(keys_).first(size_));
  }

 private:
  std::array<std::string_view, lookahead_keys> keys_;
  std::size_t size_ = 0;
};

/// The size of the data block that follows a command, given the words after its key.
std::size_t data_bytes_after(std::string_view command, std::string_view words) {
  if (command == "set" || command == "add" || command == "cas" || command == "replace" ||
      command == "append" || command == "prepend") {
    take_word(words);
    take_word(words);
  } else if (command != "ms") {
    return 0;
  }
  const std::string_view digits = take_word(words);
  std::uint32_t size_bytes = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), size_bytes);
  return size_bytes + line_end.size();
}

}  // namespace

std::size_t look_ahead_in_lines(std::string_view input, Store& store) {
  ComingKeys keys;
  std::size_t seen_bytes = 0;
  for (std::size_t count = 0; count < lookahead_keys && seen_bytes < input.size(); ++count) {
    const std::string_view window = input.substr(seen_bytes, line_window_bytes);
    const std::size_t newline = window.find('\n');
    if (newline == std::string_view::npos) {
      seen_bytes += window.size();
      break;
    }
    std::string_view words = window.substr(0, newline);
    if (words.ends_with('\r')) words.remove_suffix(1);
    const std::string_view command = take_word(words);
    keys.add(take_word(words));
    seen_bytes += newline + 1 + data_bytes_after(command, words);
  }
  keys.tell(store);
  return std::min(seen_bytes, input.size());
}

std::size_t look_ahead_in_packets(std::string_view input, Store& store) {
  ComingKeys keys;
  std::size_t seen_bytes = 0;
  for (std::size_t count = 0; count < lookahead_keys && seen_bytes + packet_header_bytes <= input.size();
       ++count) {
    const RequestHeader header = parse_request_header(input.substr(seen_bytes));
    const std::size_t key_start = seen_bytes + packet_header_bytes + header.extras_bytes;
    if (key_start < input.size()) keys.add(input.substr(key_start, header.key_bytes));
    seen_bytes += packet_header_bytes + header.body_bytes;
  }
  keys.tell(store);
  return std::min(seen_bytes, input.size());
}

void look_ahead_in_words(std::string_view keys, Store& store) {
  ComingKeys coming;
  for (std::size_t count = 0; count < lookahead_keys && !keys.empty(); ++count) coming.add(take_word(keys));
  coming.tell(store);
}

}  // namespace perdure::server::protocol
