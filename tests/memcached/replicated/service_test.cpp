// The replicated service without a cluster: the tests are its log, and its clock.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <random>
#include <string>

#include "base/format.hpp"
#include "protocol/support/conversation.hpp"
#include "protocol/support/random_requests.hpp"
#include "server/replicated/cache_service.hpp"
#include "server/replicated/scout.hpp"
#include "support/errors.hpp"
#include "support/long_run.hpp"
#include "support/temp_dir.hpp"

namespace perdure::server::replicated {
namespace {

using ::testing::HasSubstr;
using testing::RandomRequests;

constexpr UnixTime first_time = 1'700'000'000;

/// One member's heap and service.
class Copy {
 public:
  Copy() { reopen(); }

  void reopen() {
    heap_.reset();
    heap_.emplace(Heap::open(folder_ / "heap", "max_size=1GiB"));
    service.emplace("heap", Settings{}, counters, [](std::string_view /*line*/) {}).open(*heap_);
  }

  std::string run(std::string_view request, UnixTime time) {
    const replica::Request logged = {request, std::chrono::sys_seconds(std::chrono::seconds(time))};
    std::string reply;
    const Section section = heap_->write();
    is_read(request) ? service->read(logged, reply) : service->update(logged, reply);
    return reply;
  }

  std::uint64_t digest() {
    replica::Digest contents;
    service->digest(contents);
    return contents.value();
  }

  [[nodiscard]] std::uint64_t heap_bytes() const { return heap_->stats().heap_bytes; }

  Counters counters;
  std::optional<CacheService> service;

 private:
  testing::TempDir folder_;
  std::optional<Heap> heap_;
};

/// Two copies with one log. Each request must get the same answer from both.
class ReplicatedService : public ::testing::Test {
 protected:
  struct Line {
    std::string bookmark = std::string(1, '\0');
    std::string input{};
  };

  std::string run(const std::string& request) {
    std::string reply = first_.run(request, time_);
    EXPECT_TRUE(reply == second_.run(request, time_));
    return reply;
  }

  void set_limit(std::uint64_t limit_bytes) { run(encode(Chores{.limit_bytes = limit_bytes})); }
  void sweep() { run(encode(Chores{.sweeps = true, .evicts = rules_.evicts})); }
  void send_hints() { run(encode(Chores{.hints = std::exchange(hints_, {})})); }

  /// Does a front's part, but sends even the steps that need no items.
  std::string send(Line& line, std::string_view bytes) {
    std::string output;
    line.input += bytes;
    for (bool needs_update = false;;) {
      const Stretch found = scout_.find_batch(line.bookmark, line.input, 4);
      const bool is_update = needs_update || found.needs.has_change;
      if (is_update || found.needs.has_peek) send_hints();
      const std::string_view input = line.input;
      const std::string reply =
          run(encode(Batch{.is_update = is_update || !found.needs.has_items(),
                           .rules = rules_,
                           .bookmark = line.bookmark,
                           .input = found.needs.has_items() ? input.substr(0, found.size_bytes) : input}));
      const Answer answer = decode_answer(reply);
      output += answer.output;
      hints_ += answer.hints;
      line.input.erase(0, answer.consumed_bytes);
      needs_update = answer.ending == Answer::Ending::needs_update;
      const bool has_moved = std::exchange(line.bookmark, answer.bookmark) != answer.bookmark;
      if (!needs_update && !has_moved && answer.consumed_bytes == 0) return output;
    }
  }

  std::string send(std::string_view bytes) { return send(text_, bytes); }
  std::string set(std::string_view key, std::size_t size_bytes, int expiry = 0) {
    return send(
        format_text("set {} 0 {} {}\r\n{}\r\n", key, expiry, size_bytes, std::string(size_bytes, 'v')));
  }
  bool has(std::string_view key) { return send(format_text("mg {} u\r\n", key)) == "HD\r\n"; }
  Usage usage() { return first_.service->bulletin().gauge.usage; }

  Copy first_;
  Copy second_;
  UnixTime time_ = first_time;
  Rules rules_ = {.max_item_bytes = mib, .largest_limit_bytes = 100 * mib};
  Scout scout_{Settings{}};
  Line text_;
  Line binary_;
  std::string hints_;
};

TEST_F(ReplicatedService, OneLogGivesEqualRepliesAndContentsAcrossEvictionsAndReopening) {
  set_limit(24 * kib);
  RandomRequests requests(1, time_, [&](const std::string& /*item*/) { return time_ % 500; });
  for (int round = 0; round < (testing::is_long_run() ? 60'000 : 2000); ++round) {
    set(format_text("filler{}", requests.below(300)), requests.below(400),
        static_cast<int>(requests.below(4)) * 900);
    send(requests.classic() + requests.meta() + format_text("get filler{}\r\n", requests.below(300)));
    send(binary_, requests.binary().bytes());
    if (requests.below(20) == 0) time_ += static_cast<UnixTime>(requests.below(1500));
    if (requests.below(50) == 0) sweep();
    if (requests.below(200) == 0) send("flush_all 1000\r\nlru_crawler metadump all\r\n");
    if (round % 500 == 250) second_.reopen();
    ASSERT_LE(usage().bytes, 24 * kib);
    if (round % 100 == 99) {
      ASSERT_EQ(first_.digest(), second_.digest());
    }
  }
  EXPECT_GT(first_.counters.get(Counter::evictions), 100);
  EXPECT_GT(first_.counters.get(Counter::reclaimed), 100);

  send("flush_all\r\n");
  sweep();
  EXPECT_EQ(usage().items, 0);
  EXPECT_EQ(usage().bytes, 0);
}

TEST_F(ReplicatedService, TheDigestSeesDataAndTheOrderOfEviction) {
  set("key", 1);
  for (const auto& [one, other] : {std::pair("get key\r\n", "get none\r\n"),
                                   std::pair("set key 0 0 1\r\na\r\n", "set key 0 0 1\r\nb\r\n")}) {
    first_.run(encode(Batch{true, rules_, 0, text_.bookmark, never, one}), time_);
    second_.run(encode(Batch{true, rules_, 0, text_.bookmark, never, other}), time_);
    EXPECT_NE(first_.digest(), second_.digest());
  }
}

TEST_F(ReplicatedService, BatchesGetTheRepliesOfOneSessionHoweverTheInputIsCut) {
  testing::Conversation reference;
  RandomRequests requests(2, time_, [](const std::string& /*item*/) { return 40; });
  requests.has_large_values = true;
  std::string input;
  for (int index = 0; index < 1500; ++index) {
    input += requests.classic() + requests.meta() + requests.bad_text();
    if (index % 500 != 0) continue;
    input += index == 0 ? "gets" : "gat 0";
    for (int count = 0; count < 20'000; ++count) input += count % 100 == 0 ? " a" : " none";
    input += "\r\n";
  }
  for (std::string_view rest = input; !rest.empty();) {
    const std::string_view piece = rest.substr(0, 1 + requests.below(requests.below(2) == 0 ? 300 : 100'000));
    rest.remove_prefix(piece.size());
    ASSERT_TRUE(send(piece) == reference.send(piece)) << rest.size() << " bytes before the end";
  }
}

TEST_F(ReplicatedService, AReadChangesNothingEvenIfItFindsThatItMust) {
  send("ms key 1\r\nv\r\nmd key I\r\n");
  const std::uint64_t before = first_.digest();
  const std::string reply =
      run(encode(Batch{false, rules_, 0, text_.bookmark, never, "get key\r\nmg key\r\n"}));
  EXPECT_EQ(decode_answer(reply).ending, Answer::Ending::needs_update);
  EXPECT_EQ(decode_answer(reply).output, "VALUE key 0 1\r\nv\r\nEND\r\n");
  EXPECT_EQ(first_.digest(), before);
  EXPECT_EQ(send("mg key\r\nmg key\r\n"), "HD X W\r\nHD Z X\r\n");
}

TEST_F(ReplicatedService, AHeapThatLacksAConnectionsWritesServesItNothing) {
  set("key", 1);
  const std::uint64_t updates = first_.service->bulletin().gauge.updates;
  const auto ending = [&](std::uint64_t least_updates) {
    return decode_answer(
               run(encode(Batch{false, rules_, least_updates, text_.bookmark, never, "get key\r\n"})))
        .ending;
  };
  EXPECT_EQ(ending(updates), Answer::Ending::served);
  EXPECT_EQ(ending(updates + 1), Answer::Ending::is_behind);
}

TEST_F(ReplicatedService, AnItemThatIsOnlyReadOutlivesThoseThatAreNot) {
  set_limit(100 * kib);
  set("hot", 100);
  set("cold", 100);
  int hinted_reads = 0;
  for (int index = 0; index < 1000; ++index) {
    set(format_text("filler{}", index), 1000);
    ASSERT_THAT(send("get hot\r\n"), HasSubstr("VALUE"));
    hinted_reads += hints_.empty() ? 0 : 1;
  }
  EXPECT_FALSE(has("cold"));
  EXPECT_LT(hinted_reads, 60);
}

TEST_F(ReplicatedService, ExpiredItemsGoBeforeLiveOnes) {
  set_limit(25 * kib);
  set("oldest", 10'000);
  set("brief", 10'000, 5);
  EXPECT_EQ(first_.service->bulletin().next_death, time_ + 5);
  time_ += 4;
  EXPECT_TRUE(has("brief"));
  time_ += 1;
  EXPECT_FALSE(has("brief"));
  set("new", 10'000);
  EXPECT_TRUE(has("oldest"));
  EXPECT_EQ(first_.counters.get(Counter::evictions), 0);
  EXPECT_EQ(first_.service->bulletin().next_death, never);
}

TEST_F(ReplicatedService, ADelayedFlushSparesWhatIsStoredAfterItsTime) {
  send("flush_all 10\r\n");
  set("before", 1);
  time_ += 10;
  EXPECT_EQ(send("get before\r\n"), "END\r\n");
  set("after", 1);
  sweep();
  EXPECT_TRUE(has("after"));
  EXPECT_EQ(usage().items, 1);
}

TEST_F(ReplicatedService, WithoutEvictionsAFullCacheRefusesUntilAnItemExpires) {
  rules_.evicts = false;
  set_limit(25 * kib);
  set("lasting", 10'000);
  set("brief", 10'000, 5);
  EXPECT_EQ(set("new", 10'000), "SERVER_ERROR out of memory storing object\r\n");
  time_ += 5;
  EXPECT_EQ(set("new", 10'000), "STORED\r\n");
  set_limit(kib);
  sweep();
  EXPECT_EQ(usage().items, 2);
}

TEST_F(ReplicatedService, SweepsBringTheItemsDownToALoweredLimit) {
  for (int index = 0; index < 20; ++index) set(format_text("key{}", index), 1'000'000);
  EXPECT_THAT(send("cache_memlimit 101\r\n"), HasSubstr("MEMLIMIT_ADJUST_FAILED"));
  EXPECT_EQ(send("cache_memlimit 8\r\n"), "OK\r\n");
  sweep();
  EXPECT_EQ(usage().items, 8);
  EXPECT_TRUE(has("key12"));
}

TEST_F(ReplicatedService, ADumpListsEachItemOnceWhileTheyAreRewritten) {
  constexpr int count = 5000;
  std::string sets;
  for (int index = 0; index < count; ++index) sets += format_text("ms key{} 0 q\r\n\r\n", index);
  send(sets);
  std::string listing;
  std::string bookmark = text_.bookmark;
  int parts = 0;
  for (std::string input = "stats cachedump 1 0\r\n"; !listing.ends_with("END\r\n"); ++parts) {
    const std::string reply = run(encode(Batch{false, rules_, 0, bookmark, never, std::exchange(input, {})}));
    listing += decode_answer(reply).output;
    bookmark = decode_answer(reply).bookmark;
    send(sets);
  }
  EXPECT_GT(parts, 1);
  EXPECT_EQ(std::ranges::count(listing, '['), count);
  for (int index = 0; index < count; index += 50)
    EXPECT_THAT(listing, HasSubstr(format_text(" key{} ", index)));
}

TEST_F(ReplicatedService, MemoryServesOtherSizesWhenTheyShift) {
  if (!testing::is_long_run()) GTEST_SKIP() << "it writes a gigabyte";
  set_limit(32 * mib);
  std::string survivors;
  for (std::size_t size_bytes = 1000; size_bytes < 12'000; size_bytes += size_bytes / 4) {
    for (std::size_t index = 0; index < 40 * mib / size_bytes; ++index) {
      const std::string key = format_text("{}:{}", size_bytes, index);
      set(key, size_bytes);
      if (index % 40 == 0) survivors += "mg " + key + "\r\n";
      if (index % (4 * mib / size_bytes) == 0) send(survivors);
    }
  }
  EXPECT_LT(first_.heap_bytes(), 100 * mib);
}

TEST_F(ReplicatedService, AMalformedRequestIsRefusedAndChangesNothing) {
  set("key", 1);
  const std::uint64_t before = first_.digest();
  for (const std::string& request : {std::string(), std::string("set key 0 0 1\r\n"),
                                     encode(Batch{true, rules_, 0, "\x07", never, "delete key\r\n"}),
                                     encode(Chores{.limit_bytes = 1, .hints = "cut"})}) {
    EXPECT_THAT([&] { first_.run(request, time_); },
                testing::fails_with(ErrorCode::invalid_argument, "malformed"));
  }
  EXPECT_EQ(first_.digest(), before);
}

TEST(Scout, ABatchEndsBeforeWhatIsLocalOrUnfinishedAndKeepsLongRunsOfReadsApart) {
  Scout scout(Settings{});
  const auto batch_in = [&](std::string_view input) {
    return input.substr(0, scout.find_batch(std::string(1, '\0'), input, 3).size_bytes);
  };
  for (const std::string local : {"stats\r\n", "stats items\r\n", "version\r\n", "verbosity 1\r\n",
                                  "quit\r\n", "set b 0 0 2\r\nv", "get b"}) {
    EXPECT_EQ(batch_in("get a\r\nmn\r\ndelete a\r\n" + local).size(), 21) << local;
    EXPECT_EQ(batch_in(local), "") << local;
  }
  EXPECT_EQ(batch_in("get a b c\r\ndelete a\r\n"), "get a b c\r\n");
  EXPECT_EQ(batch_in("delete a\r\nget a\r\nget b c\r\ndelete b\r\n"), "delete a\r\n");
}

}  // namespace
}  // namespace perdure::server::replicated
