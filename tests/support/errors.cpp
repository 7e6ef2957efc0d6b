#include "support/errors.hpp"

#include <exception>
#include <string_view>

namespace perdure::testing {

::testing::AssertionResult Failure::comes_of(detail::FunctionRef<void()> call) const {
  std::string actual = "nothing is thrown";
  try {
    call();
  } catch (const Error& error) {
    if (error.code() == code && std::string_view(error.what()).find(text) != std::string_view::npos) {
      return ::testing::AssertionSuccess();
    }
    actual = "code " + std::to_string(static_cast<int>(error.code())) + ": " + error.what();
  } catch (const std::exception& other) {
    actual = std::string("another exception: ") + other.what();
  }
  return ::testing::AssertionFailure() << "Expected: an Error of code " << static_cast<int>(code)
                                       << " that says \"" << text << "\"\n  Actual: " << actual;
}

}  // namespace perdure::testing
