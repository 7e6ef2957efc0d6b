#pragma once

#include <gmock/gmock.h>
#include <perdure/error.hpp>

#include <string>

namespace perdure::testing {

/// Matches a callable that throws an `Error` with this code, and with `text` in its message:
/// `EXPECT_THAT([&] { heap.sync(); }, fails_with(ErrorCode::misuse, "inside a section"))`.
inline auto fails_with(ErrorCode code, const std::string& text = "") {
  return ::testing::Throws<Error>(
      ::testing::AllOf(::testing::Property(&Error::code, code),
                       ::testing::Property(&Error::what, ::testing::HasSubstr(text))));
}

}  // namespace perdure::testing
