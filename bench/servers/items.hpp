#pragma once

// The keys and values that every server stores. A key is the 16 hexadecimal digits of a number from `key_at`.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace perdure::bench {

inline constexpr std::size_t item_key_bytes = 16;

/// The size of each key's value, which never changes.
class ValueSizes {
 public:
  static constexpr unsigned smallest_bytes = 16;
  static constexpr unsigned largest_bytes = 65536;

  explicit ValueSizes(unsigned bytes) : fixed_bytes_(bytes) {}
  /// From 16 to 4,095 bytes, with each doubling equally likely.
  static ValueSizes mixed() { return ValueSizes(0); }

  [[nodiscard]] std::size_t of(std::uint64_t key) const {
    if (fixed_bytes_ != 0) return fixed_bytes_;
    const std::size_t least = std::size_t{smallest_bytes} << (key % 8);
    return least + (key / 8) % least;
  }

  /// Of keys and values together.
  [[nodiscard]] double mean_item_bytes() const;
  [[nodiscard]] std::string name() const;

 private:
  unsigned fixed_bytes_;
};

void write_item_key(std::uint64_t key, std::span<char, item_key_bytes> text);

/// A new `stamp` changes the whole value, which does not compress.
void write_item_value(std::uint64_t key, std::uint64_t stamp, std::span<char> value);

/// Whether every byte is as `write_item_value` gives it for this key and one stamp.
bool is_item_value(std::uint64_t key, std::string_view value);

}  // namespace perdure::bench
