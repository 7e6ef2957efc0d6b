#include <cmath>
#include <fstream>

#include "stream/writing/rank_log.hpp"
#include "stream_fixture.hpp"

namespace perdure::testing {
namespace {

using nlohmann::json;
using ::testing::_;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

class StreamUpkeep : public StreamCommandTest {
 protected:
  [[nodiscard]] std::filesystem::path segment_of(int rank) const {
    const std::string directory = "s/rank." + std::to_string(rank);
    return directory_ / directory / files_of(directory).begin()->first;
  }
};

TEST_F(StreamUpkeep, HelpListsTheSubcommandsAndMistakesAreNamed) {
  EXPECT_THAT(perdure({"--help"}), prints(HasSubstr("\n  stream ")));
  const ProcessResult overview = stream({"--help"});
  for (const std::string name : {"ls", "get", "gc", "verify", "serve", "plan"}) {
    EXPECT_THAT(overview, prints(HasSubstr("\n  " + name + " ")));
    EXPECT_THAT(perdure({"help", "stream", name}), prints(HasSubstr("Usage: perdure stream " + name)));
  }
  EXPECT_THAT(stream({}), is_refused("no command given"));
  EXPECT_THAT(stream({"cat"}), is_refused("unknown command 'cat'. See 'perdure stream --help'"));
  EXPECT_THAT(stream({"ls"}), is_refused("See 'perdure stream ls --help'"));
  EXPECT_THAT(stream({"ls", "s", "--rank", "4294967296"}), is_refused("--rank takes"));
  EXPECT_THAT(stream({"ls", "s", "--version", "-1"}), is_refused("--version takes"));
  EXPECT_THAT(stream({"gc", "s", "--keep", "0"}), is_refused("--keep takes"));
  for (const std::string name : {"ls", "gc", "verify"})
    EXPECT_THAT(stream({name, "s"}), is_refused("no such store"));
  EXPECT_TRUE(std::filesystem::is_empty(directory_.path()));
  store({{"key", "value"}});
  EXPECT_THAT(stream({"ls", "h"}), is_refused("is a heap"));
}

TEST_F(StreamUpkeep, LsShowsRanksVersionsAndWriters) {
  simulate(0, 2);
  const Store running = Store::open(store_path_, 1);
  Store::open(store_path_, 2).abandon();
  EXPECT_THAT(stream({"ls", "s"}),
              prints(AllOf(HasSubstr("rank 0: versions 1 to 2; the writer has finished\n"),
                           ContainsRegex(" 2  20[-0-9]+T[0-9:.]+Z  1 array, 4 [^\n]* step=20\n"),
                           HasSubstr("rank 1: no version; the writer is running\n"),
                           HasSubstr("rank 2: no version; the writer has died\n"))));
  const json ranks = stream_json({"ls", "s"})["ranks"];
  ASSERT_EQ(ranks.size(), 3);
  EXPECT_EQ(ranks[0]["versions"][1]["attributes"]["step"], 20);
  EXPECT_EQ(ranks[2]["writer"], "died");
  EXPECT_THAT(stream({"ls", "s", "--version", "3", "--rank", "0"}),
              FieldsAre(1, _, HasSubstr("no version 3")));
}

TEST_F(StreamUpkeep, LsOfAVersionShowsLayoutsAndEscapesNames) {
  {
    Store writer = Store::open(store_path_);
    writer.array<double>("t\x1b[2J\xff", {2, 3}, {2, 0}, {4, 3});
    writer.snapshot({{"a\n", "\x1b"}, {"dt", 1e-9}, {"low", -1}, {"norm", std::nan("")}});
  }
  EXPECT_THAT(stream({"ls", "s", "--version", "latest"}),
              prints(AllOf(HasSubstr(R"(a\n='\x1b'  dt=1e-09  low=-1  norm=nan)"),
                           HasSubstr(R"(t\x1b[2J\xff)"), HasSubstr("float64[2, 3] at [2, 0] of [4, 3]"))));
  const json version = stream_json({"ls", "s", "--version", "1"})["ranks"][0]["versions"][0];
  EXPECT_EQ(version["attributes"],
            json::parse(R"({"a\\n": "\u001b", "dt": 1e-9, "low": -1, "norm": "nan"})"));
  EXPECT_EQ(version["arrays"],
            json::parse(R"([{"name_hex": "741b5b324aff", "type": "float64", "shape": [2, 3],
      "global_offset": [2, 0], "global_shape": [4, 3], "column_major": false, "size_bytes": 48}])"));
}

TEST_F(StreamUpkeep, LsWarnsOfAStoreThatIsCutShort) {
  simulate(0, 2, 100'000);
  std::filesystem::resize_file(segment_of(0), 150'000);
  EXPECT_THAT(stream({"ls", "s"}),
              FieldsAre(0, HasSubstr("rank 0: version 1;"), HasSubstr("has lost 1 version")));
  EXPECT_EQ(stream({"verify", "s"}).status, 1);
}

TEST_F(StreamUpkeep, GcKeepsTheNewestAndLeavesAWritersRankAlone) {
  simulate(0, 4, 4 * mib + 100);
  simulate(1, 4);
  {
    const Store writer = Store::open(store_path_, 1, "keep=all");
    EXPECT_THAT(stream({"gc", "s", "--keep", "3"}),
                FieldsAre(2, HasSubstr("in 1 rank"), HasSubstr("rank.1")));
    EXPECT_EQ(writer.status().oldest, 1);
  }
  EXPECT_GT(stream_json({"gc", "s", "--keep", "1"})["freed_bytes"], 8 * mib);
  EXPECT_THAT(stream({"get", "s", "a", "--version", "3"}), FieldsAre(1, "", HasSubstr("collected")));
  EXPECT_THAT(stream({"verify", "s"}), prints(HasSubstr("in 2 versions of 2 ranks")));
}

TEST_F(StreamUpkeep, DamageFailsVerifyAndLeavesGetsFileAsItWas) {
  for (const int rank : {0, 1}) simulate(rank, 1, 100'000);
  std::fstream(segment_of(1), std::ios::in | std::ios::out | std::ios::binary).seekp(50'000) << "rot";
  EXPECT_THAT(stream({"verify", "s"}), FieldsAre(1, AllOf(HasSubstr("rank.1"), HasSubstr("1 problem")), ""));
  EXPECT_EQ(stream_json({"verify", "s"})["sound"], false);
  std::filesystem::create_directory(directory_ / "out");
  write_file("out/a.npy", "old");
  EXPECT_THAT(stream({"get", "s", "a", "--rank", "1", "-o", "out/a.npy"}), is_refused("checksum"));
  EXPECT_EQ(files_of("out"), (Records{{"a.npy", "old"}}));
}

TEST_F(StreamUpkeep, VerifyNamesTheRanksThatAreMissing) {
  simulate(1, 1);
  {
    // As a collective open of five ranks does.
    const std::unique_ptr<stream::RankLog> log = stream::RankLog::find(store_path_, 1, {});
    stream::Identity identity = log->head().identity;
    identity.ranks = 5;
    log->resume(1, identity, {log->head().generation + 1});
  }
  EXPECT_THAT(stream({"verify", "s"}), FieldsAre(1, HasSubstr("missing here, of 5 ranks: 0, 2 to 4\n"), ""));
  EXPECT_THAT(stream({"verify", "s", "--allow-missing"}), prints(HasSubstr("is sound")));
  EXPECT_EQ(stream_json({"verify", "s"})["missing_ranks"], json::parse("[0, 2, 3, 4]"));
  EXPECT_THAT(stream({"get", "s", "a", "--global"}), is_refused("only 1 of 5 ranks"));
}

}  // namespace
}  // namespace perdure::testing
