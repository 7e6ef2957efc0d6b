#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>

namespace perdure {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == 8,
              "Perdure's formats are those of a 64-bit little-endian machine");

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

inline constexpr std::uint64_t kib = 1024;
inline constexpr std::uint64_t mib = 1024 * kib;
inline constexpr std::uint64_t gib = 1024 * mib;
inline constexpr std::uint64_t tib = 1024 * gib;

inline constexpr std::size_t word_bytes = 8;
inline constexpr std::size_t line_bytes = 64;
/// The unit that a disk writes whole or not at all.
inline constexpr std::size_t sector_bytes = 512;
/// The unit of file layout, whatever the machine's page size.
inline constexpr std::size_t block_bytes = 4096;

/// `unit` is a power of two, here and in `align_up`.
constexpr std::uint64_t align_down(std::uint64_t value, std::uint64_t unit) { return value & ~(unit - 1); }
constexpr std::uint64_t align_up(std::uint64_t value, std::uint64_t unit) {
  return align_down(value + unit - 1, unit);
}
constexpr std::uint64_t divide_up(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit;
}

template <class T>
Bytes bytes_of(const T& object) {
  static_assert(std::has_unique_object_representations_v<T>, "padding would be stored uninitialised");
  return std::as_bytes(std::span(&object, 1));
}

template <class T>
MutableBytes mutable_bytes_of(T& object) {
  return std::as_writable_bytes(std::span(&object, 1));
}

inline Bytes bytes_of_text(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view chars_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class T>
T load_unaligned(const void* source) {
  T value;
  std::memcpy(static_cast<void*>(&value), source, sizeof value);
  return value;
}

template <class T>
void store_unaligned(void* destination, const T& value) {
  std::memcpy(destination, &value, sizeof value);
}

inline bool is_all_zero(Bytes bytes) {
  return bytes.empty() ||
         (bytes[0] == std::byte{0} && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

}  // namespace perdure
