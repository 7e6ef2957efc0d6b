#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "server/protocol/items.hpp"
#include "server/protocol/turn.hpp"

namespace perdure::server::protocol {

inline constexpr std::string_view line_end = "\r\n";

// Replies that several commands give. Clients match their exact words.
inline constexpr std::string_view unknown_command = "ERROR\r\n";
inline constexpr std::string_view bad_format = "CLIENT_ERROR bad command line format\r\n";
inline constexpr std::string_view bad_exptime = "CLIENT_ERROR invalid exptime argument\r\n";
inline constexpr std::string_view not_a_number =
    "CLIENT_ERROR cannot increment or decrement non-numeric value\r\n";
inline constexpr std::string_view no_memory_for_number = "SERVER_ERROR out of memory\r\n";

/// Removes the first word from `text`, and returns it. It is empty if there is none.
inline std::string_view take_word(std::string_view& text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(word.size());
  return word;
}

/// What counts of a line whose newline has been cut off. As in memcached, a zero byte ends it early.
inline std::string_view content_of(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line.substr(0, line.find('\0'));
}

/// A whole command line of the text or the meta protocol, and the way to answer it.
class TextRequest {
 public:
  /// More than any command takes. Further words are ignored.
  static constexpr std::size_t max_arguments = 20;

  TextRequest(Turn& turn, std::string_view arguments) : turn_(turn) {
    while (size_ < max_arguments) {
      const std::string_view word = take_word(arguments);
      if (word.empty()) break;
      arguments_[size_++] = word;
    }
  }

  [[nodiscard]] Turn& turn() const { return turn_; }
  [[nodiscard]] Context& context() const { return turn_.context; }

  /// The words after the command's name. One past the last is empty.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::string_view operator[](std::size_t index) const { return arguments_[index]; }
  [[nodiscard]] std::span<const std::string_view> from(std::size_t index) const {
    return std::span(arguments_).first(size_).subspan(index);
  }

  /// If the last word is `noreply`, silences all replies from here on, errors too, and returns true.
  bool heed_noreply() {
    if (size_ == 0 || arguments_[size_ - 1] != "noreply") return false;
    turn_.refusal.form = Refusal::Form::silent;
    return true;
  }

  void reply(std::string_view lines) {
    if (turn_.refusal.form != Refusal::Form::silent) turn_.output.append(lines);
  }

  /// Makes the data block after the line a part of the request, so that an error from here on drops it.
  void expect_data(std::size_t size_bytes) {
    data_bytes_ = size_bytes;
    turn_.request_bytes += size_bytes + line_end.size();
  }

  /// Stores the expected data. Returns nothing if the turn is over, be it postponed or answered with an
  /// error.
  [[nodiscard]] std::optional<Stored> store_data(const Storage& storage);

 private:
  Turn& turn_;
  std::size_t size_ = 0;
  std::size_t data_bytes_ = 0;
  std::array<std::string_view, max_arguments> arguments_{};
};

}  // namespace perdure::server::protocol
