#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "harness/driver.hpp"
#include "servers/items.hpp"

namespace perdure::bench {

/// The bytes of items whose values have one size. A result lasts until the next call of its function.
class ItemText {
 public:
  explicit ItemText(unsigned value_bytes) : value_(value_bytes, '\0') {}

  std::string_view key(std::uint64_t number) {
    write_item_key(number, key_);
    return {key_.data(), key_.size()};
  }

  std::string_view value(std::uint64_t number, std::uint64_t stamp) {
    write_item_value(number, stamp, value_);
    return value_;
  }

  /// Throws unless a get of that key may find this.
  void check(std::uint64_t number, std::string_view found) const {
    if (found.size() != value_.size() || !is_item_value(number, found)) throw_wrong_answer("get", number);
  }

 private:
  std::array<char, item_key_bytes> key_{};
  std::string value_;
};

}  // namespace perdure::bench
