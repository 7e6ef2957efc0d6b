#pragma once

#include <perdure/detail/storable.hpp>

#include <cstdint>

namespace perdure::detail {

/// A digest of T's layout. It leaves out type names, so that an old struct can be renamed for `migrate`.
template <class T>
constexpr std::uint64_t layout_fingerprint() {
  require_storable<T>();
  return (sizeof(T) << 16) | alignof(T);
}

}  // namespace perdure::detail
