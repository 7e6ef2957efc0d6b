#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>

#include <random>

#include "base/threads.hpp"
#include "replica/journals.hpp"
#include "replica/local_cluster.hpp"
#include "replica/wire/handshake.hpp"
#include "replica/wire/questions.hpp"

namespace perdure::testing {
namespace {

using replica::Kind;

constexpr std::chrono::seconds door_patience{30};

class DoorTest : public ::testing::Test {
 protected:
  DoorTest() { client_.update("a+kept"); }

  net::Socket dial() { return replica::dial(cluster_.address(0), {}, {}, door_patience).socket; }

  static bool is_closed_soon(const net::Socket& socket) {
    std::array<char, 4096> buffer{};
    while (socket.await(POLLIN, Clock::now() + door_patience)) {
      if (socket.receive(buffer).has_ended) return true;
    }
    return false;
  }

  LocalCluster cluster_{1, make_service<Journals>};
  replica::Client client_{"journals", cluster_.client_options()};
};

TEST_F(DoorTest, WhatIsNoFrameEndsTheConnection) {
  const net::FrameHeader ping = net::FrameHeader::of(replica::frame_of(Kind::ping), replica::protocol);
  std::vector<net::FrameHeader> headers(4, ping);
  headers[0].magic = 0x20544547;
  headers[1].version = 2;
  headers[2].payload_bytes = UINT32_MAX;
  headers[3].checksum = 0;
  for (const bool is_greeted : {false, true}) {
    for (const net::FrameHeader& header : headers) {
      const net::Socket socket =
          is_greeted ? dial()
                     : net::Socket::connect(net::Address::resolve(cluster_.address(0), 0), door_patience);
      ASSERT_EQ(socket.send(chars_of(bytes_of(header))).size_bytes, sizeof header);
      EXPECT_TRUE(is_closed_soon(socket));
    }
  }
  EXPECT_EQ(client_.read("a"), "kept");
  EXPECT_THAT(cluster_.log(), ::testing::HasSubstr("speaks version 2 of the protocol"));
}

TEST_F(DoorTest, FramesWithRandomFieldsHarmNobodyElse) {
  std::mt19937_64 random(1);
  std::map<Kind, int> first_replies;
  for (int round = 0; round < 600; ++round) {
    const std::array kinds = {Kind::requests, Kind::stale_requests, Kind::open_session, Kind::question,
                              static_cast<Kind>(random() % 24)};
    const Kind kind = kinds.at(random() % kinds.size());
    // Small numbers get further into a decoder. The first is never the other client's session.
    std::string payload(1, static_cast<char>(kind == Kind::question ? 0 : 2 + random() % 3));
    for (std::uint64_t count = random() % 14; count != 0; --count) {
      payload += static_cast<char>(random() % 8 == 0 ? random() : random() % 3);
    }
    net::Channel channel(dial(), replica::protocol, mib);
    channel.send(replica::frame_of(kind, bytes_of_text(payload)));
    channel.send(replica::frame_of(Kind::ping));
    const std::optional<net::Frame> frame = channel.receive(Clock::now() + door_patience);
    if (frame) ++first_replies[replica::kind_of(*frame)];
  }
  EXPECT_GT(first_replies[Kind::refusal], 100);
  EXPECT_GT(first_replies[Kind::pong], 20);
  EXPECT_EQ(client_.update("a+."), "5");
  cluster_.stop(0);
}

TEST_F(DoorTest, AClientThatNeverReadsHoldsUpNobody) {
  client_.update("b+" + std::string(mib, 'x'));
  Encoder reads;
  replica::RunHeader().encode(reads);
  for (int count = 0; count < 4000; ++count) {
    reads.number(0);
    reads.text("b");
  }
  net::Channel channel(dial(), replica::protocol, replica::max_replies_frame_bytes);
  ASSERT_TRUE(channel.send(replica::frame_of(Kind::requests, reads.bytes())));
  ASSERT_TRUE(channel.socket().await(POLLIN, Clock::now() + door_patience));
  EXPECT_EQ(client_.read("a"), "kept");
  // Of 4 GiB that it asked for, the member has made only a little.
  std::map<replica::Outcome, int> outcomes;
  for (int count = 0; count < 4000;) {
    const net::Frame frame = channel.receive(Clock::now() + door_patience).value_or(net::Frame{});
    ASSERT_EQ(replica::kind_of(frame), Kind::replies);
    for (Decoder in = replica::decoder_of(frame); !in.is_at_end(); in.text(), ++count)
      ++outcomes[in.value<replica::Outcome>()];
  }
  EXPECT_LT(outcomes[replica::Outcome::done], 40);
  EXPECT_GT(outcomes[replica::Outcome::again], 3960);
}

}  // namespace
}  // namespace perdure::testing
