// Sends the same requests to `perdure serve` and to memcached, and compares the replies.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ctime>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/format.hpp"
#include "memcached/servers.hpp"
#include "memcached/witness.hpp"
#include "protocol/support/random_requests.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

enum class Kind { classic, meta, bad_text, binary, bad_binary };

std::string request_of(Kind kind, RandomRequests& requests) {
  if (kind == Kind::classic) return requests.classic();
  if (kind == Kind::meta) return requests.meta();
  if (kind == Kind::bad_text) return requests.bad_text();
  return kind == Kind::binary ? requests.binary().bytes() : requests.bad_binary();
}

std::string excerpt(const std::string& bytes) {
  constexpr std::size_t end_bytes = 400;
  if (bytes.size() <= 2 * end_bytes) return ::testing::PrintToString(bytes);
  return excerpt(bytes.substr(0, end_bytes)) + " ... " + excerpt(bytes.substr(bytes.size() - end_bytes));
}

class Comparison {
 public:
  explicit Comparison(const std::vector<std::string>& flags = {},
                      const std::vector<std::string>& our_flags = {}, Serving serving = Serving::alone)
      : our_server_(our_flags.empty() ? flags : our_flags, serving), their_server_(flags) {
    // So that there is always a CAS value below an item's, and above zero.
    expect_same_text("set first 0 0 0\r\n\r\nset first 0 0 0\r\n\r\n");
  }

  void expect_same_text(const std::string& requests) {
    EXPECT_TRUE(agree(Kind::classic, requests, requests));
  }
  void expect_same_binary(const std::string& requests) {
    EXPECT_TRUE(agree(Kind::binary, requests, requests));
  }

  void run(const std::vector<Kind>& kinds, int count) {
    for (std::uint64_t seed = 1; seed <= (is_long_run() ? 40 : 2); ++seed) {
      ASSERT_NO_FATAL_FAILURE(run_seed(kinds, count, seed));
    }
  }

  void expect_same_stats(std::string_view group, std::initializer_list<const char*> names) {
    const auto our_stats = ours_.stats(group);
    const auto their_stats = theirs_.stats(group);
    for (const char* name : names) EXPECT_EQ(our_stats.at(name), their_stats.at(name)) << name;
  }

  void expect_same_counts() {
    expect_same_stats(
        "", {"cmd_get", "cmd_set", "cmd_flush", "cmd_touch", "cmd_meta", "get_hits", "get_misses",
             "delete_hits", "incr_hits", "incr_misses", "decr_hits", "decr_misses", "cas_hits", "cas_misses",
             "cas_badval", "touch_hits", "touch_misses"});
  }

 private:
  void run_seed(const std::vector<Kind>& kinds, int count, std::uint64_t seed) {
    // Nothing lives long enough for its rounded time to change.
    expect_same_text("flush_all\r\n");
    const auto now = static_cast<std::uint32_t>(std::time(nullptr));
    RandomRequests for_us(seed, now, [&](const std::string& item) { return ours_.cas_of(item); });
    RandomRequests for_them(seed, now, [&](const std::string& item) { return theirs_.cas_of(item); });
    for_us.has_large_values = for_them.has_large_values = seed % 2 == 0;
    std::mt19937_64 random(seed);
    for (int index = 0; index < count; ++index) {
      const Kind kind = kinds[random() % kinds.size()];
      ASSERT_TRUE(agree(kind, request_of(kind, for_us), request_of(kind, for_them)))
          << "seed " << seed << ", request " << index;
    }
  }

  ::testing::AssertionResult agree(Kind kind, const std::string& to_us, const std::string& to_them) {
    const auto verdict = [&](const auto& our_reply, const auto& their_reply, auto show) {
      if (our_reply == their_reply) return ::testing::AssertionSuccess();
      return ::testing::AssertionFailure()
             << "\n  request:   " << excerpt(to_us) << "\n  perdure:   " << show(our_reply)
             << "\n  memcached: " << show(their_reply) << "\n";
    };
    if (kind == Kind::binary || kind == Kind::bad_binary) {
      return verdict(ours_.ask_binary(to_us), theirs_.ask_binary(to_them),
                     ::testing::PrintToString<std::vector<Packet>>);
    }
    return verdict(ours_.ask_text(to_us), theirs_.ask_text(to_them), excerpt);
  }

  OurServer our_server_;
  ReferenceServer their_server_;
  Witness ours_{our_server_.port()};
  Witness theirs_{their_server_.port()};
};

TEST(SameReplies, ToRandomClassicCommands) {
  Comparison servers;
  servers.run({Kind::classic}, 2000);
  servers.expect_same_counts();
  servers.expect_same_stats("", {"delete_misses", "store_too_large"});
}

TEST(SameReplies, ToRandomMetaCommands) {
  Comparison servers;
  servers.run({Kind::meta}, 3000);
  servers.expect_same_counts();
}

TEST(SameReplies, ToRandomBinaryCommands) {
  Comparison servers;
  servers.run({Kind::binary}, 2000);
  servers.expect_same_counts();
}

TEST(SameReplies, ToBadText) { Comparison().run({Kind::bad_text, Kind::bad_text, Kind::classic}, 3000); }

TEST(SameReplies, ToBadPackets) { Comparison().run({Kind::bad_binary, Kind::binary}, 500); }

TEST(SameReplies, WhenAllProtocolsShareTheItems) {
  Comparison servers;
  servers.run({Kind::classic, Kind::meta, Kind::binary}, 2000);
  servers.expect_same_counts();
}

TEST(SameReplies, WhenEachReplyWaitsForTheDisk) {
  Comparison({}, {"--durability", "sync"}).run({Kind::classic, Kind::meta, Kind::binary}, 200);
}

#ifdef PERDURE_HAS_REPLICA
TEST(SameReplies, ThroughAFollower) {
  Comparison servers({}, {}, Serving::follower);
  servers.run({Kind::classic, Kind::meta, Kind::binary}, 400);
  servers.expect_same_counts();
  servers.run({Kind::bad_text, Kind::bad_binary, Kind::classic}, 100);
}

/// Against a local server: memcached does not pad a number while an unsent reply still points at its item.
TEST(SameReplies, ToPipelinesThroughAFollower) {
  const OurServer follower({}, Serving::follower);
  const OurServer local;
  Witness replicated(follower.port());
  Witness alone(local.port());
  RandomRequests requests(1, static_cast<std::uint32_t>(std::time(nullptr)),
                          [](const std::string& /*item*/) { return 1'000'000'000; });
  for (int round = 0; round < 20; ++round) {
    std::string lines;
    std::string packets;
    for (int index = 0; index < 100; ++index) {
      lines += requests.classic() + requests.meta();
      packets += requests.binary().bytes();
    }
    if (round % 2 == 0) lines += "version\r\n" + requests.meta() + "quit\r\n";
    ASSERT_EQ(replicated.ask_text(lines), alone.ask_text(lines));
    ASSERT_EQ(replicated.ask_binary(packets), alone.ask_binary(packets));
  }
}
#endif

TEST(SameReplies, AtTheLimitsOfANumber) {
  Comparison servers;
  for (const std::string number :
       {"18446744073709551614", "9223372036854775807", "18446744073709551616", "-0", "-1"}) {
    servers.expect_same_text(format_text("set k 0 0 {}\r\n{}\r\n", number.size(), number));
    servers.expect_same_text("incr k 1\r\nincr k 1\r\ndecr k 18446744073709551615\r\nget k\r\n");
  }
}

TEST(SameReplies, ToAGetOfManyKeys) {
  Comparison servers;
  std::string keys;
  for (int index = 0; index < 30'000; ++index) keys += format_text(" key{}", index % 300);
  for (int index = 0; index < 300; index += 3)
    servers.expect_same_text(format_text("set key{} 0 0 1\r\nv\r\n", index));
  servers.expect_same_text("get" + keys.substr(0, 30'000) + "\r\n");
  servers.expect_same_text("gets" + keys + "\r\n");
}

TEST(SameReplies, ToAnEndlessLine) { Comparison().expect_same_text(std::string(40'000, 'x')); }

TEST(SameReplies, AtTheLimitOfAnItem) {
  Comparison servers({"-I", "2m"});
  for (std::size_t size = 2 * mib - 66; size < 2 * mib - 58; ++size) {
    for (const int flags : {0, 1}) {
      servers.expect_same_text(
          format_text("set k {} 0 {}\r\n{}\r\nmg k s\r\n", flags, size, std::string(size, 'v')));
      servers.expect_same_text("append k 0 0 1\r\nv\r\nmg k s\r\n");
    }
  }
}

TEST(SameReplies, ToCommandsAboutTheServer) {
  Comparison servers;
  for (const char* line : {"stats nonsense",
                           "stats reset",
                           "stats sizes",
                           "stats detail",
                           "stats detail dump",
                           "stats detail off",
                           "stats cachedump",
                           "stats cachedump 1 x",
                           "stats cachedump 64 0",
                           "stats cachedump 63 0",
                           "verbosity",
                           "verbosity x",
                           "verbosity 0 noreply",
                           "verbosity 0 0 0",
                           "cache_memlimit",
                           "cache_memlimit x",
                           "cache_memlimit 7",
                           "cache_memlimit 1000000001",
                           "cache_memlimit 100",
                           "shutdown",
                           "slabs",
                           "slabs automove 0",
                           "slabs reassign 1 1",
                           "slabs reassign x 1",
                           "lru",
                           "lru nonsense",
                           "lru tune 10 25 0.1 2.0",
                           "lru_crawler",
                           "lru_crawler sleep 10",
                           "lru_crawler tocrawl x",
                           "lru_crawler nonsense",
                           "mg a Oaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
                           "mg a b",
                           "md a b",
                           "me a b",
                           "flush_all 1 2 3",
                           "quit"}) {
    servers.expect_same_text(std::string(line) + "\r\n");
  }
  for (const char* group : {"nonsense", "reset", "sizes", "detail off", "detail dump"}) {
    servers.expect_same_binary(Packet{.opcode = Opcode::stat, .key = group}.bytes());
  }
  servers.expect_same_binary(Packet{.opcode = Opcode::quit}.bytes());
  servers.expect_same_binary(Packet{.opcode = Opcode::quitq}.bytes());
  servers.expect_same_stats("", {"limit_maxbytes", "pointer_size", "max_connections"});
}

TEST(SameReplies, ToCommandsThatAreTurnedOff) {
  Comparison servers({"-F", "-X", "-M", "-c", "500", "-m", "32"});
  servers.expect_same_text("flush_all\r\nstats cachedump 1 0\r\nget first\r\n");
  servers.expect_same_binary(Packet{.opcode = Opcode::flushq}.bytes());
  servers.expect_same_stats(
      "settings",
      {"maxbytes", "maxconns", "udpport", "inter", "evictions", "domain_socket", "umask", "binding_protocol",
       "item_size_max", "flush_enabled", "dump_enabled", "shutdown_command", "cas_enabled", "tcp_backlog"});
}

}  // namespace
}  // namespace perdure::testing
