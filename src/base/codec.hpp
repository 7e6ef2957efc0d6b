#pragma once

// Fields of varying length, one after another, as records and messages hold them.

#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace perdure {

class Encoder {
 public:
  /// Seven bits a byte, the lowest first. The high bit says that more follow.
  void number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_.push_back(static_cast<char>(value | 0x80));
    bytes_.push_back(static_cast<char>(value));
  }
  /// Eight bytes.
  void word(std::uint64_t value) { raw(bytes_of(value)); }
  /// Its length, and then its bytes.
  void text(std::string_view value) {
    number(value.size());
    raw(bytes_of_text(value));
  }
  void raw(Bytes value) { bytes_.append(chars_of(value)); }

  [[nodiscard]] Bytes bytes() const { return bytes_of_text(bytes_); }
  void clear() { bytes_.clear(); }

 private:
  std::string bytes_;
};

/// Reads what an `Encoder` wrote. For anything else it throws `Error` as `damaged`, naming `origin`.
class Decoder {
 public:
  Decoder(Bytes bytes, std::string_view origin) : rest_(bytes), origin_(origin) {}

  std::uint64_t number() {
    std::uint64_t sum = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint64_t>(raw(1)[0]);
      sum |= (byte & 0x7f) << shift;
      if (byte < 0x80) return sum;
    }
    refuse();
  }
  std::uint64_t number_up_to(std::uint64_t limit) {
    const std::uint64_t found = number();
    if (found > limit) refuse();
    return found;
  }
  /// How many items follow, each of a byte or more.
  std::size_t count() { return number_up_to(rest_.size()); }
  template <class T>
  T value() {
    return load_unaligned<T>(raw(sizeof(T)).data());
  }
  std::uint64_t word() { return value<std::uint64_t>(); }
  std::string_view text() { return chars_of(raw(count())); }
  Bytes raw(std::size_t size_bytes) {
    if (size_bytes > rest_.size()) refuse();
    const Bytes taken = rest_.first(size_bytes);
    rest_ = rest_.subspan(size_bytes);
    return taken;
  }

  [[nodiscard]] Bytes rest() const { return rest_; }
  [[nodiscard]] bool is_at_end() const { return rest_.empty(); }
  [[noreturn]] void refuse() const { fail(ErrorCode::damaged, "{} holds a malformed record", origin_); }

 private:
  Bytes rest_;
  std::string_view origin_;
};

}  // namespace perdure
