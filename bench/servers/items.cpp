#include "servers/items.hpp"

#include <cstring>

#include "harness/records.hpp"

namespace perdure::bench {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);

/// A value is its stamp, and then the multiples of this.
std::uint64_t step_of(std::uint64_t key, std::uint64_t stamp) { return scramble(key + scramble(stamp)); }

}  // namespace

double ValueSizes::mean_item_bytes() const {
  constexpr std::uint64_t samples = 1 << 16;
  std::uint64_t total_bytes = 0;
  for (std::uint64_t index = 0; index < samples; ++index) total_bytes += item_key_bytes + of(key_at(index));
  return static_cast<double>(total_bytes) / samples;
}

std::string ValueSizes::name() const { return fixed_bytes_ == 0 ? "mixed" : std::to_string(fixed_bytes_); }

void write_item_key(std::uint64_t key, std::span<char, item_key_bytes> text) {
  for (char& digit : text) {
    digit = "0123456789abcdef"[key >> 60];
    key <<= 4;
  }
}

void write_item_value(std::uint64_t key, std::uint64_t stamp, std::span<char> value) {
  std::memcpy(value.data(), &stamp, word_bytes);
  const std::uint64_t step = step_of(key, stamp);
  std::uint64_t word = step;
  std::size_t offset = word_bytes;
  for (; offset + word_bytes <= value.size(); offset += word_bytes, word += step) {
    std::memcpy(value.data() + offset, &word, word_bytes);
  }
  std::memcpy(value.data() + offset, &word, value.size() - offset);
}

bool is_item_value(std::uint64_t key, std::string_view value) {
  if (value.size() < ValueSizes::smallest_bytes) return false;
  const auto word_at = [&](std::size_t offset) {
    std::uint64_t word = 0;
    std::memcpy(&word, value.data() + offset, word_bytes);
    return word;
  };
  const std::uint64_t step = step_of(key, word_at(0));
  std::uint64_t word = step;
  std::uint64_t differences = 0;
  std::size_t offset = word_bytes;
  for (; offset + word_bytes <= value.size(); offset += word_bytes, word += step) {
    differences |= word ^ word_at(offset);
  }
  return differences == 0 && std::memcmp(value.data() + offset, &word, value.size() - offset) == 0;
}

}  // namespace perdure::bench
