#pragma once

#include <perdure/detail/function_ref.hpp>
#include <perdure/error.hpp>

namespace perdure::stream {

/// Runs `step`. False if it meets damage. Any other error is thrown on.
inline bool is_sound(detail::FunctionRef<void()> step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged) throw;
    return false;
  }
}

}  // namespace perdure::stream
