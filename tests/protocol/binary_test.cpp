#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "protocol/support/conversation.hpp"
#include "protocol/support/packets.hpp"

namespace perdure::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;

class Binary : public ::testing::Test, protected Conversation {
 protected:
  std::vector<Packet> ask(const Packet& request) { return parse_responses(send(request.bytes())); }
  std::uint16_t status_of(const Packet& request) { return ask(request).at(0).status; }

  static Packet storing(Opcode opcode, const std::string& value, std::uint64_t cas = 0) {
    return {.opcode = opcode, .extras = item_extras(7, 100), .key = "k", .value = value, .cas = cas};
  }
};

TEST_F(Binary, AResponseHasTheDocumentedBytes) {
  ask(storing(Opcode::set, "hi"));
  EXPECT_EQ(send(Packet{.opcode = Opcode::getk, .key = "k", .opaque = 0x01020304}.bytes()),
            std::string("\x81\x0c\0\1\4\0\0\0"
                        "\0\0\0\7\1\2\3\4"
                        "\0\0\0\0\0\0\0\1"
                        "\0\0\0\7khi",
                        31));
}

TEST_F(Binary, AMissNamesItsKeyOnlyWhenAsked) {
  EXPECT_THAT(ask({.opcode = Opcode::get, .key = "k"}),
              ElementsAre(Packet{.opcode = Opcode::get, .status = 1, .value = "Not found"}));
  EXPECT_THAT(ask({.opcode = Opcode::getk, .key = "k"}),
              ElementsAre(Packet{.opcode = Opcode::getk, .status = 1, .key = "k"}));
}

TEST_F(Binary, QuietCommandsReportOnlyHitsAndErrors) {
  EXPECT_THAT(ask({.opcode = Opcode::getq, .key = "k"}), IsEmpty());
  EXPECT_THAT(ask(storing(Opcode::addq, "a")), IsEmpty());
  EXPECT_THAT(ask({.opcode = Opcode::appendq, .key = "k", .value = "b"}), IsEmpty());
  EXPECT_EQ(status_of(storing(Opcode::addq, "c")), 2);
  EXPECT_THAT(ask({.opcode = Opcode::getq, .key = "k"}), ElementsAre(Field(&Packet::value, "ab")));
  EXPECT_THAT(ask({.opcode = Opcode::flushq}), IsEmpty());
  EXPECT_EQ(status_of({.opcode = Opcode::eraseq, .key = "k"}), 1);
}

TEST_F(Binary, ACasValueGuardsEveryChange) {
  ask(storing(Opcode::set, "1"));
  EXPECT_EQ(status_of(storing(Opcode::set, "2", 9)), 2);
  EXPECT_EQ(status_of({.opcode = Opcode::append, .key = "k", .value = "2", .cas = 9}), 2);
  EXPECT_EQ(status_of({.opcode = Opcode::increment, .extras = number_extras(1, 0, 0), .key = "k", .cas = 9}),
            2);
  EXPECT_EQ(status_of({.opcode = Opcode::erase, .key = "k", .cas = 9}), 2);
  EXPECT_EQ(status_of({.opcode = Opcode::erase, .key = "k", .cas = 1}), 0);
}

TEST_F(Binary, IncrementCreatesItsItemUnlessTheExpiryIsAllOnes) {
  EXPECT_EQ(status_of({.opcode = Opcode::increment, .extras = number_extras(2, 40, ~0U), .key = "k"}), 1);
  const Packet request{.opcode = Opcode::increment, .extras = number_extras(2, 40, 10), .key = "k"};
  EXPECT_EQ(ask(request).at(0).value, big_endian(40, 8));
  EXPECT_EQ(ask(request).at(0).value, big_endian(42, 8));
  store.time += 10;
  EXPECT_EQ(ask(request).at(0).value, big_endian(40, 8));
}

TEST_F(Binary, TouchAndFlushFollowTheClock) {
  ask(storing(Opcode::set, "v"));
  EXPECT_THAT(ask({.opcode = Opcode::touch, .extras = big_endian(500, 4), .key = "k"}),
              ElementsAre(Packet{.opcode = Opcode::touch, .extras = big_endian(7, 4), .cas = 1}));
  ask({.opcode = Opcode::flush, .extras = big_endian(300, 4)});
  store.time += 299;
  EXPECT_EQ(status_of({.opcode = Opcode::get, .key = "k"}), 0);
  ++store.time;
  EXPECT_EQ(status_of({.opcode = Opcode::get, .key = "k"}), 1);
}

TEST_F(Binary, StatsEndWithAnEmptyPacket) {
  const std::vector<Packet> lines = ask({.opcode = Opcode::stat});
  ASSERT_THAT(lines, Contains(Packet{.opcode = Opcode::stat, .key = "uptime", .value = "42"}));
  EXPECT_EQ(lines.back(), Packet{.opcode = Opcode::stat});
}

TEST_F(Binary, AnUnknownCommandIsSkippedWhole) {
  EXPECT_EQ(status_of({.opcode = Opcode::unassigned, .extras = "e", .key = "k", .value = "v"}), 0x81);
  EXPECT_EQ(status_of({.opcode = Opcode::sasl_auth, .key = "PLAIN", .value = "v"}), 0x81);
  EXPECT_EQ(status_of({.opcode = Opcode::noop}), 0);
}

TEST_F(Binary, WrongLengthsGetAnErrorAndCloseTheConnection) {
  const std::vector<std::pair<std::string, std::uint16_t>> cases = {
      {Packet{.opcode = Opcode::get}.bytes(), 4},
      {Packet{.opcode = Opcode::get, .key = std::string(251, 'k')}.bytes(), 4},
      {Packet{.opcode = Opcode::get, .key = "k"}.bytes(~0U), 4},
      {Packet{.opcode = Opcode::set, .extras = "four", .key = "k"}.bytes(), 4},
      {Packet{.opcode = Opcode::get, .key = "key"}.bytes(2), 0x81}};
  for (const auto& [request, status] : cases) {
    Conversation other;
    EXPECT_THAT(parse_responses(other.send(request)), ElementsAre(Field(&Packet::status, status)));
    EXPECT_TRUE(other.is_closed());
  }
}

TEST_F(Binary, BadMagicClosesTheConnectionInSilence) {
  ask({.opcode = Opcode::noop});
  EXPECT_EQ(send("get a-key-as-long-as-a-header\r\n"), "");
  EXPECT_TRUE(is_closed());
}

TEST_F(Binary, CanBeTheOnlyProtocol) {
  host.given.protocols = server::Protocols::binary;
  EXPECT_EQ(send("get a-key-as-long-as-a-header\r\n"), "");
  EXPECT_TRUE(is_closed());
}

TEST_F(Binary, CanBeTurnedOff) {
  host.given.protocols = server::Protocols::ascii;
  EXPECT_EQ(send(Packet{.opcode = Opcode::version}.bytes() + "\r\n"), "ERROR\r\n");
}

}  // namespace
}  // namespace perdure::testing
