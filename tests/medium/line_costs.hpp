#pragma once

#include <perdure/detail/function_ref.hpp>

#include "medium/lines.hpp"

namespace perdure::testing {

/// What `work` asks of persistent memory on this thread.
inline LineCounts cost_of(detail::FunctionRef<void()> work) {
  const LineCounts before = line_counts();
  work();
  const LineCounts after = line_counts();
  return {after.written_back - before.written_back, after.streamed - before.streamed,
          after.fences - before.fences};
}

}  // namespace perdure::testing
