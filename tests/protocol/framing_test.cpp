// Input that is split, long or too large. `Conversation` checks the bounds at every step.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "base/format.hpp"
#include "protocol/support/conversation.hpp"
#include "protocol/support/random_requests.hpp"

namespace perdure::testing {
namespace {

std::string repeated(std::string_view part, std::size_t count) {
  std::string text;
  while (count-- != 0) text += part;
  return text;
}

std::string random_script(std::uint64_t seed, int request_count) {
  RandomRequests requests(seed, MemoryStore().now(), [](const std::string&) { return 3; });
  std::string script;
  for (int index = 0; index < request_count; ++index) {
    if (seed % 2 == 0) {
      script += index == request_count - 1 ? requests.bad_binary() : requests.binary().bytes();
    } else {
      script += index % 3 == 0 ? requests.classic() : index % 3 == 1 ? requests.meta() : requests.bad_text();
    }
  }
  return script;
}

/// Returns the output, which must be the same however the input arrives.
std::string output_in_any_pieces(const std::string& input) {
  Conversation whole;
  std::string output = whole.send(input);
  for (const std::size_t piece_bytes : {1, 7, 251, 4096, 70'000}) {
    Conversation split;
    EXPECT_TRUE(split.send_in_pieces(input, piece_bytes) == output) << "pieces of " << piece_bytes;
    EXPECT_EQ(split.is_closed(), whole.is_closed());
    EXPECT_EQ(split.store.contents(), whole.store.contents());
    EXPECT_EQ(split.counts(), whole.counts());
  }
  return whole.is_closed() ? output + "(closed)" : output;
}

class Framing : public ::testing::Test, protected Conversation {};

TEST_F(Framing, RepliesAreTheSameWhereverTheInputIsSplit) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const std::string script = random_script(seed, 25);
    const std::string expected = Conversation().send(script);
    for (std::size_t at = 0; at < script.size(); ++at) {
      Conversation split;
      const std::string first = split.send(script.substr(0, at));
      ASSERT_EQ(first + split.send(script.substr(at)), expected) << "seed " << seed << ", split at " << at;
    }
  }
}

TEST_F(Framing, LongScriptsEndTheSameInAnyPieces) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    EXPECT_GT(output_in_any_pieces(random_script(seed, 1000)).size(), 1000) << "seed " << seed;
  }
}

TEST_F(Framing, ALineOfSixteenKibibytesIsTheLongest) {
  EXPECT_EQ(output_in_any_pieces("mn" + std::string(16 * kib - 4, ' ') + "\r\n"), "MN\r\n");
  EXPECT_EQ(output_in_any_pieces("mn" + std::string(16 * kib - 3, ' ') + "\r\n"), "(closed)");
}

TEST_F(Framing, AnEndlessLineClosesTheConnection) {
  for (const std::string start : {"", "set ", "getx ", "get", "mg "}) {
    EXPECT_EQ(output_in_any_pieces(start + std::string(100'000, 'x')), "(closed)") << start;
  }
  EXPECT_EQ(output_in_any_pieces(std::string(100'000, ' ')), "(closed)");
}

TEST_F(Framing, ARetrievalMayHaveAnyNumberOfKeys) {
  const std::string key(250, 'k');
  const std::string value = "VALUE " + key + " 0 1\r\nv\r\n";
  for (const std::size_t count : {60, 250, 260, 261, 1000}) {
    for (const char* command : {"get", "  gat 100"}) {
      const std::string input =
          format_text("ms {} 1 q\r\nv\r\n{}{}\r\nmn\r\n", key, command, repeated(" " + key, count));
      EXPECT_TRUE(output_in_any_pieces(input) == repeated(value, count) + "END\r\nMN\r\n")
          << command << count;
    }
  }
}

TEST_F(Framing, AnEndlessRetrievalIsServedAsItArrives) {
  send("ms k 1\r\nv\r\nget" + repeated(" missing", 10'000));
  for (int round = 0; round < 300; ++round) {
    ASSERT_EQ(send(repeated(" missing", 1000) + " k miss"), "VALUE k 0 1\r\nv\r\n");
    ASSERT_EQ(buffered_bytes(), 4);
  }
  EXPECT_EQ(send("\r\n"), "END\r\n");
}

TEST_F(Framing, ALongKeySpoilsAWholeRetrievalButOnlyEndsAStream) {
  const std::string error = "CLIENT_ERROR bad command line format\r\nMN\r\n";
  const std::string start = "ms k 1 q\r\nv\r\nget k ";
  const std::string end = std::string(251, 'x') + " k\r\nmn\r\n";
  EXPECT_EQ(output_in_any_pieces(start + repeated("n ", 20'000) + end), error);
  EXPECT_EQ(output_in_any_pieces(start + repeated("n ", 40'000) + end), "VALUE k 0 1\r\nv\r\n" + error);
  EXPECT_EQ(output_in_any_pieces("get " + std::string(2 * mib, 'x') + end), error);
}

TEST_F(Framing, AStreamWithABadStartOrAZeroByteIsDroppedToItsEnd) {
  const std::string rest = repeated(" k", 40'000) + "\r\nmn\r\n";
  EXPECT_EQ(output_in_any_pieces("gat x" + rest), "CLIENT_ERROR invalid exptime argument\r\nMN\r\n");
  EXPECT_EQ(output_in_any_pieces("ms k 1 q\r\nv\r\nget k" + std::string(1, '\0') + rest),
            "VALUE k 0 1\r\nv\r\nEND\r\nMN\r\n");
}

TEST_F(Framing, AGetOfLargeValuesWritesOneAStep) {
  const std::string data(500'000, 'v');
  send("set k 0 0 500000\r\n" + data + "\r\n");
  EXPECT_TRUE(send("get" + repeated(" k", 20) + "\r\n") ==
              repeated("VALUE k 0 500000\r\n" + data + "\r\n", 20) + "END\r\n");
  EXPECT_EQ(steps().size(), 20);
}

TEST_F(Framing, TheItemLimitCountsAsMemcachedDoes) {
  host.given.max_item_bytes = 1024;
  const auto store_with = [&](const char* command, int flags, std::size_t size) {
    return send(
        format_text("{} k {} 0 {}\r\n{}\r\nmg k s\r\n", command, flags, size, std::string(size, 'v')));
  };
  const std::string too_large = "SERVER_ERROR object too large for cache\r\n";
  EXPECT_EQ(store_with("set", 0, 964), "STORED\r\nHD s964\r\n");
  EXPECT_EQ(store_with("append", 0, 1), "NOT_STORED\r\nHD s964\r\n");
  EXPECT_EQ(store_with("replace", 0, 965), too_large + "HD s964\r\n");
  EXPECT_EQ(store_with("set", 1, 960), "STORED\r\nHD s960\r\n");
  EXPECT_EQ(store_with("set", 1, 961), too_large + "EN\r\n");
}

TEST_F(Framing, DataThatIsTooLargeIsNotBuffered) {
  Conversation binary;
  const Packet set{.opcode = Opcode::set, .extras = item_extras(0, 0), .key = "k"};
  EXPECT_EQ(parse_responses(binary.send(set.bytes(~0U))).at(0).status, 3);
  EXPECT_EQ(send("set k 0 0 2147483645\r\n"), "SERVER_ERROR object too large for cache\r\n");
  const std::string data = repeated("mn\r\n", 1000);
  for (int round = 0; round < 1000; ++round) {
    ASSERT_EQ(send(data) + binary.send(data), "");
    ASSERT_EQ(buffered_bytes() + binary.buffered_bytes(), 0);
  }
}

TEST_F(Framing, ARequestThatTricklesInIsParsedOnce) {
  const std::string request =
      "set k 0 0 1000000" + std::string(16'000, ' ') + "\r\n" + std::string(1'000'000, 'v') + "\r\n";
  EXPECT_EQ(send_in_pieces(request, 1), "STORED\r\n");
  EXPECT_EQ(store.admit_count, 2);
}

}  // namespace
}  // namespace perdure::testing
