#pragma once

#include <type_traits>

namespace perdure::detail {

/// True for Perdure's own containers, which declare their writes and load their memory on first use.
template <class T>
inline constexpr bool is_container = false;

template <class T>
constexpr void require_storable() {
  static_assert(!std::is_polymorphic_v<std::remove_all_extents_t<T>>,
                "perdure: a type with virtual functions cannot live in a heap. Its hidden vtable pointer "
                "points into the program's code, which moves at every restart. Store a tag or a "
                "std::variant instead.");
}

}  // namespace perdure::detail
