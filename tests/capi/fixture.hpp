#pragma once

#include <gmock/gmock.h>
#include <perdure/perdure.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <string_view>

#include "support/temp_dir.hpp"

namespace perdure::testing {

/// Checks the thread's last error, and clears it so that the next check cannot pass on it too.
inline ::testing::AssertionResult last_error_is(int code, std::string_view text = "") {
  const int found = pd_last_code();
  const std::string message = pd_last_error();
  pd_clear_error();
  if (found == code && !message.empty() && message.find(text) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "the last error is " << found << ": " << message;
}

inline ::testing::AssertionResult failed(int result, int code, std::string_view text = "") {
  if (result != code)
    return ::testing::AssertionFailure() << "returned " << result << ": " << pd_last_error();
  return last_error_is(code, text);
}

inline ::testing::AssertionResult failed(const void* result, int code, std::string_view text = "") {
  if (result != nullptr) return ::testing::AssertionFailure() << "returned a pointer";
  return last_error_is(code, text);
}

/// Runs `body` in a forked child that ends as if killed, and returns what it returned.
template <class Body>
bool succeeds_in_child(Body body) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(body() ? 0 : 1);
  int status = -1;
  return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

/// A test with a new heap open.
class CApi : public ::testing::Test {
 protected:
  void SetUp() override { reopen(); }
  void TearDown() override { close(); }

  void close() {
    if (heap == nullptr) return;
    EXPECT_EQ(pd_close(heap), PD_OK) << pd_last_error();
    heap = nullptr;
  }

  void reopen(const char* options = nullptr) {
    close();
    heap = pd_open(path.c_str(), options);
    ASSERT_NE(heap, nullptr) << pd_last_error();
  }

  /// A root that is one number.
  long* number(const char* name) { return static_cast<long*>(pd_root(heap, name, sizeof(long))); }

  pd_stats stats() {
    pd_stats result{};
    EXPECT_EQ(pd_get_stats(heap, &result, sizeof result), PD_OK);
    return result;
  }

  TempDir dir;
  std::string path = dir / "c.heap";
  pd_heap* heap = nullptr;
};

}  // namespace perdure::testing
