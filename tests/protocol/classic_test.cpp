#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "base/format.hpp"
#include "protocol/support/conversation.hpp"

namespace perdure::testing {
namespace {

class Classic : public ::testing::Test, protected Conversation {
 protected:
  bool has(const std::string& key) { return send("get " + key + "\r\n") != "END\r\n"; }
};

TEST_F(Classic, ValuesKeepTheirFlagsAndAnyBytes) {
  const std::string data("a\r\n\0b", 5);
  EXPECT_EQ(send("set k 4294967295 0 5\r\n" + data + "\r\n"), "STORED\r\n");
  EXPECT_EQ(send("get missing k\r\n"), "VALUE k 4294967295 5\r\n" + data + "\r\nEND\r\n");
}

TEST_F(Classic, AddNeedsNoItemAndReplaceNeedsOne) {
  EXPECT_EQ(send("replace k 0 0 1\r\na\r\nadd k 0 0 1\r\nb\r\n"), "NOT_STORED\r\nSTORED\r\n");
  EXPECT_EQ(send("replace k 0 0 1\r\nc\r\nadd k 0 0 1\r\nd\r\n"), "STORED\r\nNOT_STORED\r\n");
  EXPECT_EQ(send("get k\r\n"), "VALUE k 0 1\r\nc\r\nEND\r\n");
}

TEST_F(Classic, AppendAndPrependKeepFlagsAndExpiry) {
  EXPECT_EQ(send("append k 0 0 1\r\n>\r\n"), "NOT_STORED\r\n");
  send("set k 5 100 1\r\nv\r\nappend k 6 0 1\r\n>\r\nprepend k 7 -1 1\r\n<\r\n");
  EXPECT_EQ(send("mg k f t v\r\n"), "VA 3 f5 t100\r\n<v>\r\n");
}

TEST_F(Classic, CasStoresOnlyOverTheValueThatWasRead) {
  EXPECT_EQ(send("cas k 0 0 1 1\r\na\r\n"), "NOT_FOUND\r\n");
  EXPECT_EQ(send("set k 0 0 1\r\na\r\ngets k\r\n"), "STORED\r\nVALUE k 0 1 1\r\na\r\nEND\r\n");
  EXPECT_EQ(send("cas k 0 0 1 1\r\nb\r\ncas k 0 0 1 1\r\nc\r\ncas k 0 0 1 0\r\nd\r\n"),
            "STORED\r\nEXISTS\r\nEXISTS\r\n");
  EXPECT_EQ(send("gets k\r\n"), "VALUE k 0 1 2\r\nb\r\nEND\r\n");
}

TEST_F(Classic, IncrWrapsAndDecrStopsAtZero) {
  send("set k 0 0 20\r\n18446744073709551615\r\n");
  EXPECT_EQ(send("incr k 3\r\ndecr k 9\r\nincr missing 1\r\n"), "2\r\n0\r\nNOT_FOUND\r\n");
}

TEST_F(Classic, ANumberThatShrinksIsPadded) {
  EXPECT_EQ(send("set k 3 0 3 noreply\r\n100\r\ndecr k 95\r\nget k\r\n"),
            "5\r\nVALUE k 3 3\r\n5  \r\nEND\r\n");
}

TEST_F(Classic, IncrRefusesWhatIsNotANumber) {
  for (const std::string data : {"", " ", "x", "1x", "-1", "18446744073709551616"}) {
    send(format_text("set k 0 0 {}\r\n{}\r\n", data.size(), data));
    EXPECT_EQ(send("incr k 1\r\n"), "CLIENT_ERROR cannot increment or decrement non-numeric value\r\n")
        << data;
  }
}

TEST_F(Classic, AnExpiryOfUpToThirtyDaysCountsFromNow) {
  send("set k 0 2592000 0\r\n\r\n");
  store.time += 2'591'999;
  EXPECT_TRUE(has("k"));
  ++store.time;
  EXPECT_FALSE(has("k"));
  EXPECT_EQ(host.total(server::Counter::get_expired), 1);
}

TEST_F(Classic, ALargerExpiryIsAUnixTime) {
  send(format_text("set past 0 2592001 0\r\n\r\nset k 0 {} 0\r\n\r\n", store.time + 2));
  EXPECT_FALSE(has("past"));
  ++store.time;
  EXPECT_TRUE(has("k"));
  ++store.time;
  EXPECT_FALSE(has("k"));
}

TEST_F(Classic, ANegativeExpiryReplacesTheItemWithNothing) {
  EXPECT_EQ(send("set k 0 0 0\r\n\r\nset k 0 -1 0\r\n\r\n"), "STORED\r\nSTORED\r\n");
  EXPECT_FALSE(has("k"));
}

TEST_F(Classic, TouchAndGatMoveTheExpiryAndKeepTheCasValue) {
  EXPECT_EQ(send("set k 0 1 1\r\nv\r\ntouch k 50\r\ntouch missing 50\r\n"),
            "STORED\r\nTOUCHED\r\nNOT_FOUND\r\n");
  store.time += 49;
  EXPECT_EQ(send("gats 0 missing k\r\nmg k t\r\n"), "VALUE k 0 1 1\r\nv\r\nEND\r\nHD t-1\r\n");
  EXPECT_EQ(send("gat -1 k k\r\n"), "VALUE k 0 1\r\nv\r\nEND\r\n");
}

TEST_F(Classic, ADelayedFlushDropsWhatWasStoredUntilThen) {
  EXPECT_EQ(send("set early 0 0 0\r\n\r\nflush_all 10\r\n"), "STORED\r\nOK\r\n");
  store.time += 9;
  send("set late 0 0 0\r\n\r\n");
  EXPECT_TRUE(has("early"));
  ++store.time;
  send("set after 0 0 0\r\n\r\n");
  EXPECT_EQ(send("get early late after\r\n"), "VALUE after 0 0\r\n\r\nEND\r\n");
  EXPECT_EQ(host.total(server::Counter::get_flushed), 2);
}

TEST_F(Classic, NoreplySilencesResultsAndErrors) {
  EXPECT_EQ(
      send("set k 0 0 1 noreply\r\nv\r\nincr k 1 noreply\r\ntouch k x noreply\r\nset d 0 0 0 noreply\r\n\r\n"
           "delete d noreply\r\ndelete d 0 noreply\r\nverbosity 0 noreply\r\nflush_all 9 noreply\r\n"),
      "");
  EXPECT_EQ(send("get k d\r\n"), "VALUE k 0 1\r\nv\r\nEND\r\n");
}

TEST_F(Classic, AKeyMayBeCalledNoreply) {
  EXPECT_EQ(send("set noreply 0 0 0\r\n\r\ndelete noreply\r\n"), "STORED\r\nDELETED\r\n");
}

TEST_F(Classic, MalformedLinesGetMemcachedsWords) {
  const std::string bad_format = "CLIENT_ERROR bad command line format\r\n";
  for (const char* line :
       {"", "get", "get  ", "GET k", "set k 0 0", "set k 0 0 1 2 3", "incr k", "nonsense"}) {
    EXPECT_EQ(send(std::string(line) + "\r\n"), "ERROR\r\n") << line;
  }
  for (const char* length : {"-1", "x", "2147483646", "4294967295", "99999999999999999999"}) {
    EXPECT_EQ(send(format_text("set k 0 0 {}\r\n", length)), bad_format) << length;
  }
  for (const char* pattern :
       {"get k {}", "set {} 0 0 1", "delete {}", "incr {} 1", "touch {} 1", "mg {}", "me {}"}) {
    EXPECT_EQ(send(format_text(fmt::runtime(pattern), std::string(251, 'k')) + "\r\n"), bad_format)
        << pattern;
  }
  EXPECT_EQ(send("set k 0 0 1\r\nlong\r\n"), "CLIENT_ERROR bad data chunk\r\nERROR\r\n");
  EXPECT_EQ(store.usage().items, 0);
}

TEST_F(Classic, QuitClosesBeforeTheNextCommand) {
  EXPECT_EQ(send("mn\r\nquit\r\nmn\r\n"), "MN\r\n");
  EXPECT_TRUE(is_closed());
}

}  // namespace
}  // namespace perdure::testing
