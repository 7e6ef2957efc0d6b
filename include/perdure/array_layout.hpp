#pragma once

#include <perdure/export.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace perdure {

/// The numbers are stored, and are those of `pd_type`.
enum class ElementType : std::uint8_t {
  bytes = 1,  ///< No type was given.
  boolean = 2,
  int8 = 3,
  int16 = 4,
  int32 = 5,
  int64 = 6,
  uint8 = 7,
  uint16 = 8,
  uint32 = 9,
  uint64 = 10,
  float16 = 11,
  float32 = 12,
  float64 = 13,
  complex64 = 14,
  complex128 = 15,
};

PERDURE_API std::size_t element_bytes(ElementType type);
/// As NumPy spells it, except for `bytes`.
PERDURE_API std::string_view name_of(ElementType type);

namespace detail {

/// Knows `std::complex<Real>` by its members, so that only programs that use it need compile <complex>.
template <class T, class Real>
concept ComplexOf = std::is_same_v<typename T::value_type, Real> && sizeof(T) == 2 * sizeof(Real) &&
                    std::is_trivially_copyable_v<T> && requires(T number, Real part) {
                      number.real(part);
                      number.imag(part);
                    };

}  // namespace detail

template <class T>
consteval ElementType element_type_of() {
  using enum ElementType;
  if constexpr (std::is_same_v<T, std::byte>) {
    return bytes;
  } else if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) <= 8) {
    return sizeof(T) == 1 ? int8 : sizeof(T) == 2 ? int16 : sizeof(T) == 4 ? int32 : int64;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    return sizeof(T) == 1 ? uint8 : sizeof(T) == 2 ? uint16 : sizeof(T) == 4 ? uint32 : uint64;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? float32 : float64;
  } else {
    static_assert(detail::ComplexOf<T, float> || detail::ComplexOf<T, double>,
                  "a store holds arrays of numbers. Keep anything else as std::byte");
    return sizeof(T) == 8 ? complex64 : complex128;
  }
}

using Shape = std::vector<std::uint64_t>;

/// What an array's bytes mean, and where one rank's part lies in the whole.
struct PERDURE_API ArrayLayout {
  static constexpr std::size_t max_dimensions = 32;
  static constexpr std::uint64_t max_size_bytes = std::uint64_t{1} << 43;

  ElementType type = ElementType::bytes;
  Shape shape{};          ///< Empty for a single value.
  Shape global_offset{};  ///< Empty, or as long as `shape`.
  Shape global_shape{};   ///< Likewise.
  bool is_column_major = false;

  static ArrayLayout of_bytes(std::uint64_t size_bytes) { return {.shape = {size_bytes}}; }

  /// Throws `Error` unless the fields agree and are within the limits.
  void validate() const;
  /// Of a valid layout.
  [[nodiscard]] std::uint64_t size_bytes() const;
  /// False if both orders give the same bytes.
  [[nodiscard]] bool has_order() const;
  /// Such as `float64[64, 256] at [128, 0] of [256, 256]`.
  [[nodiscard]] std::string to_string() const;

  /// A global offset or shape of zeros equals none.
  bool operator==(const ArrayLayout& other) const;
};

}  // namespace perdure
