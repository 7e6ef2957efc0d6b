#pragma once

#include <gmock/gmock.h>
#include <perdure/detail/function_ref.hpp>
#include <perdure/error.hpp>

#include <string>
#include <utility>

namespace perdure::testing {

/// An `Error` that a call should throw.
struct Failure {
  ErrorCode code;
  std::string text;

  /// Calls `call` once.
  [[nodiscard]] ::testing::AssertionResult comes_of(detail::FunctionRef<void()> call) const;
};

/// Matches a callable that throws an `Error` with this code, and with `text` in its message:
/// `EXPECT_THAT([&] { heap.sync(); }, fails_with(ErrorCode::misuse, "inside a section"))`.
inline Failure fails_with(ErrorCode code, std::string text = "") { return {code, std::move(text)}; }

}  // namespace perdure::testing

/// What EXPECT_THAT makes of `fails_with`. An ordinary matcher is compiled anew for each lambda, which would
/// take a third of the time to build the tests.
template <>
class testing::internal::PredicateFormatterFromMatcher<perdure::testing::Failure> {
 public:
  explicit PredicateFormatterFromMatcher(perdure::testing::Failure failure) : failure_(std::move(failure)) {}

  template <class Call>
  AssertionResult operator()(const char* call_text, const Call& call) const {
    AssertionResult result = failure_.comes_of([&] { static_cast<void>(call()); });
    return result ? result : result << "\n    Call: " << call_text;
  }

 private:
  perdure::testing::Failure failure_;
};
