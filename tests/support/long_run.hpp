#pragma once

#include <cstdlib>
#include <string_view>

namespace perdure::testing {

/// Whether PERDURE_TEST_LONG=1 asks for the long run.
inline bool is_long_run() {
  const char* const value = std::getenv("PERDURE_TEST_LONG");
  return value != nullptr && std::string_view(value) == "1";
}

}  // namespace perdure::testing
