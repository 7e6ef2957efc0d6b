#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perdure/hash_map.hpp>
#include <perdure/heap.hpp>

#include "fixture.hpp"

namespace perdure::testing {
namespace {

class HashRoot : public CommandTest {
 protected:
  void store_hashed(const Records& records, std::string_view name = "hashed") const {
    Heap heap = Heap::open(heap_path_);
    auto& map = heap.root<HashMap>(name, 3);
    for (const auto& [key, value] : records) map.put(key, value);
  }
};

TEST_F(HashRoot, PutDelAndLoadChangeItAndGetReadsIt) {
  store_hashed({{"old", "1"}, {"kept", "2"}});
  EXPECT_THAT(perdure({"put", "h", "new", "3", "--map", "hashed"}), prints(""));
  EXPECT_THAT(perdure({"del", "h", "old", "--map", "hashed"}), prints(""));
  EXPECT_THAT(perdure({"del", "h", "old", "--map", "hashed"}), answers_no());
  EXPECT_THAT(perdure({"load", "h", "--map", "hashed"}, "new\t4\nloaded\t5\n"),
              prints("Loaded 2 records (1 new key)\n"));
  EXPECT_THAT(perdure({"get", "h", "kept", "--map", "hashed"}), prints("2\n"));
  EXPECT_THAT(perdure({"get", "h", "old", "--map", "hashed"}), answers_no());
  Heap heap = Heap::open(heap_path_);
  const auto& map = heap.root<HashMap>("hashed", 3);
  EXPECT_EQ(map.size(), 3U);
  EXPECT_EQ(map.get("new"), "4");
  EXPECT_EQ(map.get("loaded"), "5");
}

TEST_F(HashRoot, DumpIsInKeyOrder) {
  Records records = numbered_records(3000);
  records.insert({{"", "first"}, {"é", "last"}});
  store_hashed(records, "default");
  EXPECT_TRUE(perdure({"dump", "h"}).out == as_lines(records));
}

TEST_F(HashRoot, ScanSelectsWhatItWouldInAMap) {
  store(numbered_records(1000));
  store_hashed(numbered_records(1000));
  for (const std::string options :
       {"--prefix key99", "--from key5 --to key52", "--from key5 --to key52 --reverse",
        "--reverse --limit 3 --json", "--from key7 --limit 20"}) {
    const ProcessResult expected = shell("perdure scan h " + options);
    EXPECT_NE(expected.out, "") << options;
    EXPECT_THAT(shell("perdure scan h --map hashed " + options), prints(expected.out)) << options;
  }
}

TEST_F(HashRoot, InfoCountsItsKeysAndVerifyChecksIt) {
  store_hashed(numbered_records(1000));
  EXPECT_THAT(perdure({"info", "h"}),
              prints(::testing::HasSubstr("perdure::HashMap, version 3, marked, 1000 keys")));
  EXPECT_THAT(perdure({"verify", "h"}), succeeds());
}

}  // namespace
}  // namespace perdure::testing
