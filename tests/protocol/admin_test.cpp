#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "base/format.hpp"
#include "protocol/support/conversation.hpp"

namespace perdure::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class Admin : public ::testing::Test, protected Conversation {};

TEST_F(Admin, StatsHaveTheHostsTheStoresAndTheCommandsNumbers) {
  send("set key 0 0 2\r\nhi\r\nget key missing missing\r\n");
  const std::string stats = send("stats\r\n");
  EXPECT_THAT(stats, AllOf(StartsWith("STAT pid "), EndsWith("\r\nEND\r\n")));
  EXPECT_THAT(stats, HasSubstr("STAT rusage_user 123.000045\r\nSTAT rusage_system 0.500000\r\n"));
  for (const char* line :
       {"uptime 42", "time 1700000000", "curr_connections 1", "threads 4", "cmd_set 1", "cmd_get 3",
        "get_hits 1", "get_misses 2", "curr_items 1", "bytes 5", "limit_maxbytes 67108864", "lag_us 7"}) {
    EXPECT_THAT(stats, HasSubstr(format_text("\r\nSTAT {}\r\n", line)));
  }
  EXPECT_THAT(send("stats reset\r\nstats\r\n"),
              AllOf(StartsWith("RESET\r\n"), HasSubstr("STAT cmd_get 0\r\n")));
  EXPECT_EQ(send("stats conns\r\n"), "STAT 5:state conn_parse_cmd\r\nEND\r\n");
}

TEST_F(Admin, AllItemsAreInOneSlabClass) {
  EXPECT_EQ(send("stats items\r\nstats slabs\r\n"),
            "END\r\nSTAT active_slabs 0\r\nSTAT total_malloced 0\r\nEND\r\n");
  send("set a 0 0 1\r\n1\r\nset b 0 10 2\r\n22\r\n");
  EXPECT_THAT(send("stats items\r\n"), StartsWith("STAT items:1:number 2\r\n"));
  EXPECT_THAT(send("stats slabs\r\n"), HasSubstr("STAT 1:used_chunks 2\r\n"));
  EXPECT_EQ(send("stats cachedump 1 0\r\n"), "ITEM a [1 b; 0 s]\r\nITEM b [2 b; 1700000010 s]\r\nEND\r\n");
  EXPECT_EQ(send("stats cachedump 1 1\r\n"), "ITEM a [1 b; 0 s]\r\nEND\r\n");
  EXPECT_EQ(send("stats cachedump 2 0\r\nlru_crawler metadump 2,3\r\n"), "END\r\nEND\r\n");
  EXPECT_EQ(send("lru_crawler metadump 1,64\r\n"), "BADCLASS invalid class id\r\n");
}

TEST_F(Admin, DumpsCannotBeForgedByAKey) {
  send("ms YSAK 1 b T10\r\nv\r\n");
  EXPECT_EQ(send("lru_crawler metadump all\r\n"),
            "key=a%20%0A exp=1700000010 la=1700000000 cas=1 fetch=no cls=1 size=63\nEND\r\n");
  EXPECT_EQ(send("stats cachedump 1 0\r\n"), "END\r\n");
}

TEST_F(Admin, ALargeDumpTakesManyStepsAndEndsBeforeTheNextReply) {
  constexpr int item_count = 3000;
  for (int index = 0; index < item_count; ++index) send(format_text("ms {:%>250} 0\r\n\r\n", index));
  const std::string dump = send("lru_crawler metadump 1\r\nmn\r\n");
  EXPECT_EQ(std::ranges::count(dump, '\n'), item_count + 2);
  EXPECT_THAT(dump, EndsWith("size=309\nEND\r\nMN\r\n"));
  EXPECT_GT(steps().size(), 10);
  EXPECT_EQ(steps().front().refusal.form, server::Refusal::Form::breaking);
}

TEST_F(Admin, FlushesAndDumpsCanBeForbidden) {
  host.given.allows_flush = host.given.allows_dump = false;
  EXPECT_EQ(send("ms k 0 q\r\n\r\nflush_all\r\nlru_crawler metadump all\r\nstats cachedump 1 0\r\nmg k\r\n"),
            "CLIENT_ERROR flush_all not allowed\r\nERROR metadump not allowed\r\n"
            "CLIENT_ERROR stats cachedump not allowed\r\nHD\r\n");
}

TEST_F(Admin, ShutdownWorksOnlyIfAllowed) {
  EXPECT_EQ(send("shutdown\r\n"), "ERROR: shutdown not enabled\r\n");
  host.given.allows_shutdown = true;
  EXPECT_EQ(send("shutdown now\r\n"), "CLIENT_ERROR invalid shutdown mode\r\n");
  EXPECT_FALSE(host.is_stopping);
  EXPECT_EQ(send("shutdown graceful\r\n"), "");
  EXPECT_TRUE(host.is_stopping && is_closed());
}

TEST_F(Admin, TheMemoryLimitAndTheVerbosityCanBeChanged) {
  EXPECT_EQ(send("cache_memlimit 5000\r\nverbosity 9\r\n"), "OK\r\nOK\r\n");
  EXPECT_THAT(send("stats settings\r\n"),
              AllOf(HasSubstr("STAT maxbytes 5242880000\r\n"), HasSubstr("STAT verbosity 2\r\n")));
}

TEST_F(Admin, TuningThatMeansNothingHereSucceeds) {
  for (const std::string line : {"slabs automove 1", "lru mode flat", "lru temp_ttl 60", "lru_crawler enable",
                                 "lru_crawler crawl all", "stats detail on"}) {
    EXPECT_EQ(send(line + "\r\n"), "OK\r\n") << line;
  }
}

TEST_F(Admin, TheVersionStartsWithThatOfMemcached) {
  EXPECT_THAT(send("version\r\n"), StartsWith("VERSION 1.6.18-perdure-"));
}

}  // namespace
}  // namespace perdure::testing
