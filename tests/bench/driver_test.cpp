#include "harness/driver.hpp"

#include <gmock/gmock.h>

#include <csignal>
#include <map>

#include "harness/child.hpp"

namespace perdure::bench {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Driver : public ::testing::Test {
 protected:
  struct Client {
    Driver& test;

    std::optional<std::uint64_t> get(std::uint64_t key) {
      if (!test.map_.contains(key)) return std::nullopt;
      return test.map_[key];
    }
    void put(std::uint64_t key, std::uint64_t value) {
      test.map_[key] = value;
      ++test.puts_;
    }
    void scan(std::uint64_t from, const std::function<bool(std::uint64_t, std::uint64_t)>& visit) {
      auto entry = test.map_.lower_bound(from);
      while (entry != test.map_.end() && visit(entry->first, entry->second)) ++entry;
    }
    void sync() { test.synced_puts_ = test.puts_; }
  };

  Driver() {
    for (const std::uint64_t key : sorted_keys(keys_.loaded())) map_[key] = value_for(key);
  }

  TurnResult run(Workload workload, const StopRule& stop_rule) {
    return drive(keys_, {.workload = workload}, [&] { return Client{*this}; }, stop_rule);
  }

  void expect_wrong_answer(Workload workload) {
    EXPECT_THAT([&] { run(workload, [] { return false; }); },
                ThrowsMessage<std::runtime_error>(HasSubstr("wrong answer")));
  }

  KeySpace keys_{100};
  std::map<std::uint64_t, std::uint64_t> map_;
  std::atomic<std::uint64_t> puts_ = 0;
  std::uint64_t synced_puts_ = 0;
};

TEST_F(Driver, TurnEndsWithAllItsWritesSynced) {
  const TurnResult result = run(ycsb_a, [&] { return puts_ > 100; });
  EXPECT_EQ(result.writes, puts_);
  EXPECT_EQ(synced_puts_, puts_);
  EXPECT_GT(result.operations, result.writes);
}

TEST_F(Driver, LaterTurnsInsertNewKeys) {
  run(ycsb_e, [&] { return puts_ > 10; });
  run(ycsb_e, [&, before = puts_.load()] { return puts_ > before + 10; });
  EXPECT_EQ(map_.size(), keys_.loaded() + puts_);
}

TEST_F(Driver, MissingKeyFailsTheTurn) {
  map_.erase(key_at(42));
  expect_wrong_answer(ycsb_c);
  expect_wrong_answer(ycsb_e);
}

TEST_F(Driver, AnotherKeysValueFailsTheTurn) {
  map_[key_at(42)] = value_for(key_at(43));
  expect_wrong_answer(ycsb_c);
  expect_wrong_answer(ycsb_e);
}

TEST(Child, ReturnsItsResultAndKeepsItsChanges) {
  int number = 1;
  EXPECT_EQ(in_child("adder", [&] { return ++number; }), 2);
  EXPECT_EQ(number, 1);
}

TEST(Child, ExceptionReachesTheParent) {
  EXPECT_THAT([] { in_child("loader", [] { throw std::runtime_error("disk full"); }); },
              ThrowsMessage<std::runtime_error>("loader: disk full"));
}

TEST(Child, DeathIsReported) {
  EXPECT_THAT([] { in_child("victim", [] { std::raise(SIGKILL); }); },
              ThrowsMessage<std::runtime_error>(HasSubstr("killed")));
}

}  // namespace
}  // namespace perdure::bench
