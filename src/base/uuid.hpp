#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace perdure {

/// From the kernel's generator.
std::uint64_t random_word();

struct Uuid {
  std::array<std::uint8_t, 16> bytes{};

  static Uuid generate();
  [[nodiscard]] std::string to_string() const;
  /// A checksum seed that differs between owners, and between places in one owner.
  [[nodiscard]] std::uint64_t seed(std::uint64_t place, std::uint64_t subplace) const;

  bool operator==(const Uuid&) const = default;
};

}  // namespace perdure
