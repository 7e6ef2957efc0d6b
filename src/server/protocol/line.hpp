#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <string_view>

namespace perdure::server::protocol {

/// A line of a reply, put together on the stack so that the output grows once for all of it.
class Line {
 public:
  /// The longest line is that of a dump, with a key whose every byte takes three.
  static constexpr std::size_t capacity_bytes = 1024;

  Line& operator<<(std::string_view text) {
    if (text.size() <= capacity_bytes - size_) {
      std::copy(text.begin(), text.end(), bytes_.data() + size_);
      size_ += text.size();
    }
    return *this;
  }

  Line& operator<<(char c) { return *this << std::string_view(&c, 1); }

  template <std::integral Number>
  Line& operator<<(Number number) {
    char* const start = bytes_.data();
    size_ =
        static_cast<std::size_t>(std::to_chars(start + size_, start + capacity_bytes, number).ptr - start);
    return *this;
  }

  [[nodiscard]] std::string_view text() const { return {bytes_.data(), size_}; }

 private:
  std::size_t size_ = 0;
  std::array<char, capacity_bytes> bytes_;
};

}  // namespace perdure::server::protocol
