#include "harness/workload.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

namespace perdure::bench {
namespace {

std::vector<Operation> take(OperationStream stream, std::size_t count = 20'000) {
  std::vector<Operation> operations(count);
  for (Operation& operation : operations) operation = stream.next();
  return operations;
}

bool is_put(const Operation& operation) { return operation.kind == Operation::Kind::put; }

TEST(Workload, EqualSeedsGiveEverySystemTheSameOperations) {
  KeySpace ours(1000);
  KeySpace theirs(1000);
  for (const Distribution distribution : {Distribution::uniform, Distribution::zipfian}) {
    const auto operations = take({ours, ycsb_a, distribution, 7});
    EXPECT_TRUE(operations == take({theirs, ycsb_a, distribution, 7}));
    EXPECT_FALSE(operations == take({theirs, ycsb_a, distribution, 8}));
    EXPECT_FALSE(operations == take({theirs, ycsb_a, distribution, 7, 1, 2}));
  }
}

TEST(Workload, MixesHaveYcsbsShareOfWrites) {
  KeySpace keys(1000);
  for (const auto& [workload, share] :
       {std::pair{ycsb_a, 0.5}, {ycsb_b, 0.05}, {ycsb_c, 0}, {ycsb_e, 0.05}}) {
    const auto operations = take({keys, workload, Distribution::uniform, 1});
    const auto writes = static_cast<double>(std::count_if(operations.begin(), operations.end(), is_put));
    EXPECT_NEAR(writes / static_cast<double>(operations.size()), share, share / 10) << workload.letter;
  }
}

TEST(Workload, EveryUpdateChangesTheValueOfALoadedKey) {
  KeySpace keys(100);
  std::map<std::uint64_t, std::uint64_t> model;
  for (const std::uint64_t key : sorted_keys(100)) model[key] = value_for(key);
  for (const Distribution distribution : {Distribution::uniform, Distribution::zipfian}) {
    for (const Operation& update : take({keys, updates_only, distribution, 1})) {
      ASSERT_TRUE(belongs_to(update.key, update.argument));
      ASSERT_NE(std::exchange(model.at(update.key), update.argument), update.argument);
    }
  }
}

TEST(Workload, ZipfianFavoursOneKeyAsMuchAsItsFirstRank) {
  KeySpace keys(10'000);
  std::map<std::uint64_t, int> reads;
  int most = 0;
  for (const Operation& read : take({keys, ycsb_c, Distribution::zipfian, 1}))
    most = std::max(most, ++reads[read.key]);
  EXPECT_NEAR(most, 20'000 / 10.2, 200);  // Zeta of 10,000 ranks is 10.2.
}

TEST(Workload, ThreadsInsertDistinctNewKeys) {
  KeySpace keys(100);
  const auto loaded = sorted_keys(100);
  std::set<std::uint64_t> present(loaded.begin(), loaded.end());
  for (const unsigned thread : {0, 1}) {
    for (const Operation& operation : take({keys, ycsb_e, Distribution::uniform, 1, thread, 2})) {
      ASSERT_EQ(present.insert(operation.key).second, is_put(operation));
    }
  }
}

TEST(Workload, EncodedKeysSortAsNumbersDo) {
  EXPECT_LT(Word(255).bytes(), Word(256).bytes());
  EXPECT_EQ(Word::decode(Word(258).bytes()), 258U);
}

}  // namespace
}  // namespace perdure::bench
