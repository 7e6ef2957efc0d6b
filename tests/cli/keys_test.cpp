#include <perdure/heap.hpp>
#include <perdure/map.hpp>

#include <list>

#include "fixture.hpp"

namespace perdure::testing {
namespace {

using ::testing::HasSubstr;

using Keys = CommandTest;

TEST_F(Keys, PutCreatesTheHeapAndReplacesValues) {
  EXPECT_THAT(perdure({"put", "h", "colour", "red"}), prints(""));
  EXPECT_THAT(perdure({"get", "h", "colour"}), prints("red\n"));
  EXPECT_THAT(perdure({"put", "h", "colour", "blue"}), prints(""));
  EXPECT_EQ(stored(), (Records{{"colour", "blue"}}));
  EXPECT_TRUE(Heap::open(heap_path_).stats().was_closed_cleanly);
}

TEST_F(Keys, AnAbsentKeyDiffersFromAnEmptyValue) {
  store({{"empty", ""}});
  EXPECT_THAT(perdure({"get", "h", "empty"}), prints("\n"));
  const ProcessResult absent = perdure({"get", "h", "absent"});
  EXPECT_THAT(absent, answers_no());
  EXPECT_THAT(absent.err, HasSubstr("no key 'absent' in the map 'default'"));
}

TEST_F(Keys, DelSaysWhetherTheKeyExisted) {
  store({{"a", "1"}, {"b", "2"}});
  EXPECT_THAT(perdure({"del", "h", "a"}), prints(""));
  EXPECT_THAT(perdure({"del", "h", "a"}), answers_no());
  EXPECT_EQ(stored(), (Records{{"b", "2"}}));
}

TEST_F(Keys, NamedMapsAreSeparate) {
  store({{"k", "in default"}});
  EXPECT_THAT(perdure({"put", "h", "k", "in other", "--map", "other"}), succeeds());
  EXPECT_THAT(perdure({"load", "h", "--map=other"}, "l\tloaded\n"), succeeds());
  EXPECT_THAT(perdure({"get", "--map", "other", "h", "k"}), prints("in other\n"));
  EXPECT_THAT(perdure({"del", "h", "k", "--map", "other"}), succeeds());
  EXPECT_THAT(perdure({"scan", "h", "--map", "other"}), prints("l\tloaded\n"));
  EXPECT_THAT(perdure({"dump", "h", "--map", "other"}), prints("l\tloaded\n"));
  EXPECT_EQ(stored(), (Records{{"k", "in default"}}));
}

TEST_F(Keys, AMissingRootIsAnEmptyMapAndStaysMissing) {
  Heap::open(heap_path_).close();
  EXPECT_THAT(perdure({"get", "h", "k"}), answers_no());
  EXPECT_THAT(perdure({"del", "h", "k"}), answers_no());
  EXPECT_THAT(perdure({"scan", "h"}), prints(""));
  EXPECT_THAT(perdure({"dump", "h"}), prints(""));
  EXPECT_TRUE(Heap::open(heap_path_).roots().empty());
}

TEST_F(Keys, ARootThatIsNoMapIsRefusedAndKept) {
  Heap::open(heap_path_).root<long>("default") = 7;
  EXPECT_THAT(perdure({"get", "h", "k"}), is_refused("default"));
  EXPECT_THAT(perdure({"dump", "h"}), is_refused("only a perdure::Map or a perdure::HashMap"));
  EXPECT_THAT(perdure({"put", "h", "k", "v"}), is_refused("default"));
  EXPECT_EQ(Heap::open(heap_path_).root<long>("default"), 7);
}

TEST_F(Keys, AMapOfAnyVersionIsServed) {
  Heap::open(heap_path_).root<Map>("default", 3).put("a", "1");
  EXPECT_THAT(perdure({"put", "h", "b", "2"}), succeeds());
  EXPECT_THAT(perdure({"dump", "h"}), prints("a\t1\nb\t2\n"));
  EXPECT_EQ(Heap::open(heap_path_).root<Map>("default", 3).size(), 2U);
}

TEST_F(Keys, BackslashesAreLiteralUnlessEscapedIsGiven) {
  EXPECT_THAT(perdure({"put", "h", R"(a\t)", R"(C:\new)"}), succeeds());
  EXPECT_THAT(perdure({"put", "h", "--escaped", R"(b\x00)", R"(\xFF\n)"}), succeeds());
  EXPECT_EQ(stored(), (Records{{R"(a\t)", R"(C:\new)"}, {std::string("b\0", 2), "\xff\n"}}));
  EXPECT_THAT(perdure({"get", "h", "--escaped", R"(b\x00)"}), prints("\xff\n\n"));
  EXPECT_THAT(perdure({"del", "h", "--escaped", R"(b\x00)"}), succeeds());
  EXPECT_THAT(perdure({"get", "h", "--escaped", R"(b\)"}), is_refused("KEY has a bad escape"));
}

TEST_F(Keys, AFileGoesInAndComesOutByteForByte) {
  std::string content;
  while (content.size() < 300'000) content += every_byte();
  write_file("photo", content);
  EXPECT_THAT(perdure({"put", "h", "file", "--value-file", "photo"}), succeeds());
  EXPECT_THAT(perdure({"put", "h", "pipe", "--value-file", "-"}, content), succeeds());
  EXPECT_TRUE(perdure({"get", "h", "file", "--raw"}).out == content);
  EXPECT_TRUE(perdure({"get", "h", "pipe", "--raw"}).out == content);
  EXPECT_THAT(perdure({"put", "h", "k", "v", "--value-file", "photo"}), is_refused("either"));
}

TEST_F(Keys, LimitsAreCheckedBeforeTheHeapIsCreated) {
  write_file("huge", "");
  std::filesystem::resize_file(directory_ / "huge", Map::max_value_bytes + 1);
  EXPECT_THAT(perdure({"put", "h", "k", "--value-file", "huge"}), is_refused("1 GiB"));
  EXPECT_THAT(perdure({"put", "h", std::string(Map::max_key_bytes + 1, 'k'), "v"}), is_refused("64 KiB"));
  EXPECT_FALSE(std::filesystem::exists(heap_path_));
  EXPECT_THAT(perdure({"put", "h", std::string(Map::max_key_bytes, 'k'), "v"}), succeeds());
}

TEST_F(Keys, PutsFromSeveralShellsTakeTurnsEvenToCreateTheHeap) {
  const Records records = numbered_records(8);
  std::list<Process> writers;
  for (const auto& [key, value] : records) {
    writers.emplace_back(std::vector<std::string>{perdure_program, "put", heap_path_, key, value});
  }
  for (Process& writer : writers) EXPECT_THAT(writer.wait(), succeeds());
  EXPECT_EQ(stored(), records);
}

TEST_F(Keys, AWriteThatTheDiskRefusesIsReported) {
  store({{"old", "1"}});
  write_file("big", std::string(4'000'000, 'x'));
  EXPECT_THAT(shell("ulimit -f 64; perdure put h new --value-file big"), is_refused("File too large"));
  EXPECT_EQ(stored(), (Records{{"old", "1"}}));
}

}  // namespace
}  // namespace perdure::testing
