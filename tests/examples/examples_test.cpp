#include <gmock/gmock.h>
#include <perdure/heap.hpp>
#include <perdure/map.hpp>

#include <string>

#include "support/process.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using ::testing::HasSubstr;

TEST(CExample, RemembersEarlierRuns) {
  const TempDir dir;
  EXPECT_EQ(run_process({COUNTER, dir / "heap", "one"}), (ProcessResult{0, "run 1: one\n", ""}));
  EXPECT_EQ(run_process({COUNTER, dir / "heap", "two"}), (ProcessResult{0, "run 2: two one\n", ""}));
  EXPECT_EQ(Heap::open(dir / "heap").root<Map>("default").get("one"), "run 1");
}

TEST(CxxExample, RemembersEarlierRuns) {
  const TempDir dir;
  const std::string word = "too-long-to-fit-inside-a-string-object";
  EXPECT_EQ(run_process({WORD_COUNT, dir / "heap", "be", word}),
            (ProcessResult{0, "run 1: be=1 " + word + "=1\n", ""}));
  EXPECT_EQ(run_process({WORD_COUNT, dir / "heap", word, "or"}),
            (ProcessResult{0, "run 2: be=1 or=1 " + word + "=2\n", ""}));
}

TEST(TransactionExample, RollsAnOverdraftBack) {
  const TempDir dir;
  const std::string balances = "checking 30, savings 70, transfers 1\n";
  EXPECT_EQ(run_process({TRANSFER, dir / "heap", "70"}), (ProcessResult{0, balances, ""}));
  EXPECT_EQ(run_process({TRANSFER, dir / "heap", "31"}), (ProcessResult{0, "overdrawn: " + balances, ""}));
}

TEST(Examples, RefuseEachOthersRoot) {
  const TempDir dir;
  ASSERT_EQ(run_process({COUNTER, dir / "heap", "one"}).status, 0);
  const ProcessResult result = run_process({WORD_COUNT, dir / "heap"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("state"));
}

}  // namespace
}  // namespace perdure::testing
