// The commands on a heap that a server has used.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fixture.hpp"
#include "server/cache/cache_store.hpp"
#include "support/server.hpp"

namespace perdure::testing {
namespace {

using server::UnixTime;

class ServerHeap : public CommandTest {
 protected:
  static constexpr UnixTime hour = 3600;

  /// Does what a server's request would have done two hours ago.
  void serve(detail::FunctionRef<void(server::Store&)> request) const {
    Heap heap = Heap::open(heap_path_);
    server::Cache cache(heap, "h", {}, {.clock = [this] { return now_ - 2 * hour; }});
    server::Counters counters;
    server::CacheStore store(cache, counters);
    ASSERT_EQ(store.admit(), server::Admission::granted);
    request(store);
    store.end_step();
  }

  void set(std::string_view key, std::string_view data, UnixTime expires_at = server::never) const {
    serve([&](server::Store& store) {
      store.change(key, data.size(), [&](server::Slot& slot) {
        EXPECT_TRUE(slot.store({.head = data, .flags = 7, .lifetime = {.expires_at = expires_at}}));
      });
    });
  }

  void flush(UnixTime at) const {
    serve([&](server::Store& store) { store.flush(at); });
  }

  UnixTime now_ = server::wall_clock();
};

TEST_F(ServerHeap, ReadsAsTheDataOfItsLiveItems) {
  set("a flushed", "0");
  flush(server::long_ago);
  set("b expired", "0", now_ - hour);
  set("c", "1", now_ + hour);
  set("d", "");
  set("e", "two\r\nlines");
  EXPECT_THAT(perdure({"dump", "h"}), prints("c\t1\nd\t\ne\ttwo\\r\\nlines\n"));
  EXPECT_THAT(perdure({"scan", "h", "--limit", "1"}), prints("c\t1\n"));
  EXPECT_THAT(perdure({"scan", "h", "--to", "e", "--reverse"}), prints("d\t\nc\t1\n"));
  EXPECT_THAT(perdure({"get", "h", "e", "--raw"}), prints("two\r\nlines"));
  for (const char* key : {"a flushed", "b expired", "absent"}) {
    const ProcessResult result = perdure({"get", "h", key});
    EXPECT_THAT(result, answers_no());
    EXPECT_THAT(result.err, ::testing::HasSubstr("among the server's live items"));
  }
}

TEST_F(ServerHeap, ADelayedFlushCountsOnceItIsDue) {
  set("key", "value");
  flush(now_ + hour);
  EXPECT_THAT(perdure({"dump", "h"}), prints("key\tvalue\n"));
  flush(now_ - hour);
  EXPECT_THAT(perdure({"dump", "h"}), prints(""));
}

TEST_F(ServerHeap, ChangesAreRefusedUnlessTheyNameAMap) {
  set("key", "value");
  const auto says_why = is_refused("h holds a server's items");
  EXPECT_THAT(perdure({"put", "h", "key", "other"}), says_why);
  EXPECT_THAT(perdure({"del", "h", "key"}), says_why);
  EXPECT_THAT(perdure({"load", "h"}, "key\tother\n"), says_why);
  EXPECT_THAT(perdure({"put", "h", "key", "other", "--map", "notes"}), succeeds());
  EXPECT_THAT(perdure({"dump", "h"}), prints("key\tvalue\n"));
  EXPECT_THAT(perdure({"dump", "h", "--map", "default"}), prints(""));
}

TEST_F(ServerHeap, ARootCalledDefaultComesFirst) {
  set("key", "item");
  store({{"key", "in default"}});
  EXPECT_THAT(perdure({"put", "h", "more", "too"}), succeeds());
  EXPECT_THAT(perdure({"dump", "h"}), prints("key\tin default\nmore\ttoo\n"));
}

TEST_F(ServerHeap, ItsRootsShowAsTheyAreStoredWhenNamed) {
  set("key", "data", now_ - hour);
  const ProcessResult result = perdure({"get", "h", "key", "--raw", "--map", "memcached.items"});
  EXPECT_THAT(result, prints(::testing::EndsWith("data")));
  EXPECT_EQ(result.out.size(), sizeof(server::ItemHeader) + 4);
  EXPECT_THAT(perdure({"info", "h"}), prints(::testing::ContainsRegex("memcached.items .* 1 key")));
}

TEST_F(ServerHeap, AValueTooShortForAnItemIsHiddenAndALaterFormatIsRefused) {
  set("key", "value");
  EXPECT_THAT(perdure({"put", "h", "short", "x", "--map", "memcached.items"}), succeeds());
  EXPECT_THAT(perdure({"dump", "h"}), prints("key\tvalue\n"));
  EXPECT_THAT(perdure({"put", "h", "state", R"(\x02\x00\x00\x00)", "--escaped", "--map", "memcached.state"}),
              succeeds());
  EXPECT_THAT(perdure({"dump", "h"}), is_refused("format 2"));
}

#ifdef PERDURE_HAS_SERVER
TEST_F(ServerHeap, IsReadWhileTheServerRuns) {
  ServerProcess running(perdure_program, heap_path_, {"--durability", "sync"});
  Client client = running.connect();
  ASSERT_EQ(client.set("b", "2"), "STORED");
  ASSERT_EQ(client.set("a", "1"), "STORED");
  EXPECT_THAT(perdure({"dump", "h"}), prints("a\t1\nb\t2\n"));
  ASSERT_EQ(client.ask("flush_all"), "OK");
  ASSERT_EQ(client.set("c", "3"), "STORED");
  EXPECT_THAT(perdure({"scan", "h"}), prints("c\t3\n"));
  EXPECT_THAT(perdure({"get", "h", "c"}), prints("3\n"));
  EXPECT_THAT(perdure({"verify", "h"}), succeeds());
}
#endif

}  // namespace
}  // namespace perdure::testing
