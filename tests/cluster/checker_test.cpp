// The checker, on histories that are small enough to judge by eye.

#include <gmock/gmock.h>

#include "base/format.hpp"
#include "cluster/request_history.hpp"

namespace perdure::testing {
namespace {

void expect_accepted(const std::string& history) {
  const ProcessResult result = check_history(history);
  EXPECT_EQ(result.status, 0) << history << "\n" << result;
}

void expect_rejected(const std::string& history, const std::string& key = "k") {
  EXPECT_EQ(check_history(history), (ProcessResult{1, "not linearizable: key " + key + "\n", ""})) << history;
}

TEST(Checker, AcceptsWhatOneMapWouldAnswer) {
  EXPECT_EQ(check_history(R"(
      1 2 k get -> -   # all keys start absent
      3 4 k put a -> true
      5 6 k put b -> false
      7 8 k cas a c -> false
      9 10 k cas b c -> true
      11 12 k get -> c
      13 14 k erase -> true
      15 16 k erase -> false
      17 18 k cas - d -> true
      19 20 k cas d - -> true
      3 4 other get -> -)"),
            (ProcessResult{0, "linearizable: 11 requests, 2 keys\n", ""}));
}

TEST(Checker, RejectsEachWrongReply) {
  for (const std::string wrong : {"get -> -", "get -> b", "put b -> true", "erase -> false",
                                  "cas a b -> false", "cas b c -> true", "cas - c -> true"}) {
    expect_rejected("1 2 k put a -> true\n 3 4 k " + wrong);
  }
}

TEST(Checker, NamesTheKeyAtFault) {
  expect_rejected("1 2 good put a -> true\n 1 2 bad put a -> true\n 3 4 good get -> a\n 3 4 bad get -> -",
                  "bad");
}

TEST(Checker, OverlappingRequestsTakeEffectInEitherOrderButInOnlyOne) {
  const std::string slow_put = "1 2 k put a -> true\n 3 10 k put b -> false\n";
  expect_accepted(slow_put + "4 5 k get -> a\n 6 7 k get -> b");
  expect_accepted(slow_put + "4 7 k get -> b\n 5 6 k get -> a");
  expect_rejected(slow_put + "4 5 k get -> b\n 6 7 k get -> a");
  expect_rejected(slow_put + "4 9 k cas a c -> true\n 4 9 k cas a d -> true");
}

TEST(Checker, AnUnansweredUpdateTakesEffectLateOrNever) {
  const std::string doubt = "1 2 k put a -> true\n 5 never k put b -> ?\n";
  expect_accepted(doubt + "6 7 k get -> a");
  expect_accepted(doubt + "6 7 k get -> a\n 8 9 k put c -> false\n 100 101 k get -> b");
  expect_rejected(doubt + "3 4 k get -> b");
  expect_rejected(doubt + "6 7 k get -> b\n 8 9 k get -> a");
  expect_rejected("1 never k cas a b -> ?\n 2 3 k get -> b");
}

TEST(Checker, AnUnansweredUpdateWithAnEndTakesNoEffectAfterIt) {
  const std::string doubt = "1 5 k put a -> ?\n";
  expect_accepted(doubt + "6 7 k get -> -");
  expect_accepted(doubt + "6 7 k get -> a");
  expect_rejected(doubt + "6 7 k get -> -\n 8 9 k get -> a");
}

TEST(Checker, RejectsAnUpdateThatWasAppliedTwice) {
  expect_rejected("1 never k put a -> ?\n 2 3 k erase -> true\n 4 5 k get -> a");
  // The retry found the first try's value.
  expect_rejected("1 2 k put a -> true\n 3 4 k cas a b -> false\n 5 6 k get -> b");
}

TEST(Checker, BadInputIsNoVerdict) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"# nothing\n", "the history is empty"},
      {"1 2 k get -> -\n1 2 k get", "line 2: expected START END"},
      {"1 2 k add 1 -> true", "\"add\" is not get"},
      {"1 2 k cas a -> true", "cas has 1 values, and takes 2"},
      {"1 2 k erase -> maybe", "\"maybe\" is not a result of erase"},
      {"soon 2 k get -> -", "\"soon\" is not a time"},
      {"2 1 k get -> -", "ends before it starts"},
      {"1 never k get -> -", "has no result"}};
  for (const auto& [history, complaint] : cases) {
    const ProcessResult result = check_history(history);
    EXPECT_EQ(result.status, 2) << history;
    EXPECT_THAT(result.err, ::testing::HasSubstr(complaint));
  }
}

TEST(Checker, ASearchThatRunsOutOfTimeIsNoVerdict) {
  // To reject the read, it would have to try every subset of the puts.
  std::string history = "2 3 k get -> unwritten\n";
  for (int value = 0; value < 60; ++value) history += format_text("1 never k put {} -> ?\n", value);
  EXPECT_EQ(check_history(history, "20ms"), (ProcessResult{2, "", "undecided after 20ms: key k\n"}));
}

}  // namespace
}  // namespace perdure::testing
