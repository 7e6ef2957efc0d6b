#ifdef PERDURE_HAS_PROCESS

#include <gmock/gmock.h>

#include "support/process.hpp"

namespace perdure::bench {
namespace {

/// What the program prints, which for a pattern with an array is the number of its writes.
double stack_pattern_result(const std::string& pattern, unsigned rounds) {
  const testing::ProcessResult result =
      testing::run_process({PERDURE_STACKS_PROGRAM, pattern, std::to_string(rounds)});
  EXPECT_EQ(result.status, 0) << result.err;
  return std::stod(result.out);
}

TEST(BenchStackPatterns, EveryWriteChangesTheArray) {
  EXPECT_EQ(stack_pattern_result("random", 3), 3 * 4096);
  EXPECT_EQ(stack_pattern_result("stream", 3), 3 * 32'768);
  EXPECT_EQ(stack_pattern_result("sparse", 3), 3 * 64);
}

TEST(BenchStackPatterns, BurstsHaveTheirMeanLength) {
  EXPECT_NEAR(stack_pattern_result("normal", 4096) / 4096, 63, 1);
  EXPECT_NEAR(stack_pattern_result("poisson", 4096) / 4096, 63, 1);
}

TEST(BenchStackPatterns, RecursionGivesEachLocalANewValue) {
  constexpr int locals = 3 * 16 * 8;
  EXPECT_EQ(stack_pattern_result("recursive", 3), locals * (locals + 1) / 2);
}

TEST(BenchStackPatterns, QuicksortPutsTheMedianInTheMiddle) {
  EXPECT_NEAR(stack_pattern_result("quicksort", 1) / 0x1p64, 0.5, 0.01);
}

TEST(BenchStackPatterns, BadArgumentsGetTheUsage) {
  for (const auto& [pattern, rounds] : {std::pair{"heap", "1"}, {"stream", "-1"}, {"stream", ""}}) {
    const testing::ProcessResult result = testing::run_process({PERDURE_STACKS_PROGRAM, pattern, rounds});
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, ::testing::HasSubstr("random stream sparse"));
  }
}

}  // namespace
}  // namespace perdure::bench

#endif
