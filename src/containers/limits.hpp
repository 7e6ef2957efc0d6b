#pragma once

#include <cstddef>
#include <string_view>

#include "base/error.hpp"
#include "heap/core.hpp"

namespace perdure::detail {

/// Throws if a key or a value is too long for its container.
inline void check_size(const HeapCore& core, std::string_view what, std::size_t size_bytes,
                       std::size_t limit_bytes) {
  if (size_bytes <= limit_bytes) return;
  fail(ErrorCode::invalid_argument, "{}: a {} of {} bytes is too long: the limit is {}", core.path(), what,
       size_bytes, format_size(limit_bytes));
}

}  // namespace perdure::detail
