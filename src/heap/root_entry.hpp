#pragma once

#include <perdure/heap.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "heap/layout.hpp"

namespace perdure::detail {

/// A root as it is stored, in a list. Its name, its type's name and its ABI's name follow it.
struct RootEntry {
  Offset next;
  Offset object;
  std::uint64_t size_bytes;
  std::uint64_t fingerprint;
  std::uint32_t version;
  std::uint32_t type_name_bytes;
  std::uint8_t name_bytes;
  std::uint8_t abi_bytes;
  Space space;
  std::array<std::uint8_t, 5> unused;

  [[nodiscard]] std::uint64_t stored_bytes() const {
    return sizeof *this + name_bytes + type_name_bytes + abi_bytes;
  }
  [[nodiscard]] const char* text() const { return reinterpret_cast<const char*>(this + 1); }
  [[nodiscard]] std::string_view name() const { return {text(), name_bytes}; }
  [[nodiscard]] std::string_view type_name() const { return {text() + name_bytes, type_name_bytes}; }
  [[nodiscard]] std::string_view abi() const { return {text() + name_bytes + type_name_bytes, abi_bytes}; }

  [[nodiscard]] RootType type() const;
  [[nodiscard]] RootInfo info() const;
};
static_assert(sizeof(RootEntry) == 48);

enum class TypeName { must_match, may_differ };

/// Why a program that expects `wanted` would misread `stored`. Empty if it would not.
std::string find_mismatch(const RootType& stored, const RootType& wanted, TypeName names);

}  // namespace perdure::detail
