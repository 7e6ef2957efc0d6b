#pragma once

// The one block of a vector, a string or a queue. docs/format.md describes it.

#include <perdure/detail/element.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "heap/container_list.hpp"

namespace perdure::array {

using detail::ContainerType;
using detail::ElementType;

struct Header {
  static constexpr std::uint32_t layout_version = 1;
  static constexpr std::string_view noun = "vector, string or queue";

  /// Declared as one, since a queue changes both.
  struct Extent {
    std::uint64_t size;
    std::uint64_t first;  ///< The slot of element 0. Only a queue's is ever above 0.
  };

  detail::ContainerLink link;
  Extent extent;
  std::uint64_t capacity;
  std::uint32_t element_bytes;
  std::uint16_t slots_at;  ///< From the start of the block.
  std::uint8_t holds_containers;
  std::uint8_t unused;

  /// A string has a zero byte after its last element, which `capacity` does not count.
  [[nodiscard]] std::uint64_t terminator_bytes() const { return link.type == ContainerType::string ? 1 : 0; }
  [[nodiscard]] std::uint64_t slot_of(std::uint64_t index) const {
    const std::uint64_t slot = extent.first + index;
    return slot < capacity || extent.first == 0 ? slot : slot - capacity;
  }
  [[nodiscard]] std::byte* slots() { return reinterpret_cast<std::byte*>(this) + slots_at; }
  [[nodiscard]] std::byte* element(std::uint64_t index) { return slots() + slot_of(index) * element_bytes; }

  /// Calls `visit(start, size_bytes)` for the one or two stretches of memory that these elements take.
  template <class Visit>
  void for_each_stretch(std::uint64_t index, std::uint64_t count, Visit visit) {
    const std::uint64_t unwrapped = std::min(count, capacity - slot_of(index));
    if (unwrapped != 0) visit(element(index), unwrapped * element_bytes);
    if (unwrapped != count) visit(slots(), (count - unwrapped) * element_bytes);
  }
};

}  // namespace perdure::array
