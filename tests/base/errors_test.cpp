// Most tests of errors rest on `fails_with`, so it must be able to fail.

#include <gtest/gtest-spi.h>

#include <stdexcept>

#include "support/errors.hpp"

namespace perdure::testing {
namespace {

TEST(FailsWith, WantsBothTheCodeAndTheText) {
  const auto call = [] { throw Error(ErrorCode::io, "the disk is on fire"); };
  EXPECT_THAT(call, fails_with(ErrorCode::io, "on fire"));
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(call, fails_with(ErrorCode::locked)), "the disk is on fire");
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT(call, fails_with(ErrorCode::io, "flooded")), "the disk is on fire");
}

TEST(FailsWith, WantsAnError) {
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT([] {}, fails_with(ErrorCode::io)), "nothing is thrown");
  EXPECT_NONFATAL_FAILURE(EXPECT_THAT([] { throw std::range_error("far"); }, fails_with(ErrorCode::io)),
                          "far");
}

}  // namespace
}  // namespace perdure::testing
