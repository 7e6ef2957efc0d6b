#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "bank.hpp"
#include "support/eventually.hpp"
#include "support/process.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using ::testing::_;
using ::testing::ContainsRegex;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

TEST(Demo, SurvivesItsKillsAndKeepsASoundHeapBesideWhatWasThere) {
  const TempDir directory;
  std::filesystem::create_directory(directory / "mine");
  const ProcessResult result = run_process({PERDURE_DEMO, directory.path()});
  ASSERT_THAT(result, FieldsAre(0, HasSubstr("Survived 4 kills"), ""));
  EXPECT_THAT(result.out, ContainsRegex("transfers: [1-9][0-9,]* a second\n  reopened +in [0-9.]+ ms"));
  EXPECT_THAT(result.out, ContainsRegex("had acknowledged [1-9][0-9,]*\n  lost .* of which 0 acknowledged"));

  EXPECT_TRUE(std::filesystem::remove(directory / "mine"));
  const std::filesystem::directory_iterator heap(directory.path());
  ASSERT_NE(heap, end(heap));
  EXPECT_THAT(Heap::verify(heap->path()).problems, ::testing::IsEmpty());
  EXPECT_GT(Heap::open(heap->path(), "readonly").find<Map>("default")->size(), 10'000U);
}

TEST(Demo, RemovesItsScratchHeapEvenWhenInterrupted) {
  const TempDir directory;
  Process demo({PERDURE_DEMO}, {.directory = directory.path()});
  ASSERT_TRUE(eventually([&] { return !std::filesystem::is_empty(directory.path()); }));
  demo.send_signal(SIGINT);
  EXPECT_THAT(demo.wait(), FieldsAre(128 + SIGINT, _, ""));
  EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
}

TEST(Demo, ExplainsADirectoryThatItCannotUse) {
  EXPECT_THAT(run_process({PERDURE_DEMO, "/dev/null/heap"}), FieldsAre(2, "", HasSubstr("/dev/null/heap")));
}

class DemoAudit : public ::testing::Test {
 protected:
  DemoAudit() {
    bank_.open_accounts();
    for (int count = 0; count < 100; ++count) bank_.make(teller_.next(), 0);
  }

  TempDir directory_;
  Heap heap_ = Heap::open(directory_ / "heap");
  Map& balances_ = heap_.root<Map>("default");
  demo::Words words_ = {"ant", "bee", "cat"};
  demo::Bank bank_{heap_, words_};
  demo::Teller teller_{0, words_.size()};
};

TEST_F(DemoAudit, PassesWholeTransfers) {
  EXPECT_THAT(bank_.audit(1), FieldsAre(3 * demo::opening_balance, 0U));
}

TEST_F(DemoAudit, FindsHalfATransfer) {
  balances_.put("ant", std::to_string(bank_.balance(0) - 5));
  EXPECT_THAT(bank_.audit(1), FieldsAre(3 * demo::opening_balance - 5, 1U));
}

TEST_F(DemoAudit, FindsATransferThatIsCountedButMissingThoughTheCoinsAddUp) {
  heap_.root<Map>("transfers").put("0", "101");
  EXPECT_THAT(bank_.audit(1), FieldsAre(3 * demo::opening_balance, 2U));
}

TEST_F(DemoAudit, FindsMissingAndUnknownAccounts) {
  balances_.erase("ant");
  balances_.put("dog", "0");
  EXPECT_EQ(bank_.audit(1).wrong_accounts, 2U);
}

}  // namespace
}  // namespace perdure::testing
