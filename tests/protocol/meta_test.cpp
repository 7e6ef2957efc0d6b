#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "protocol/support/conversation.hpp"

namespace perdure::testing {
namespace {

class Meta : public ::testing::Test, protected Conversation {};

TEST_F(Meta, FlagsAreAnsweredInTheirOrder) {
  EXPECT_EQ(send("ms k 2 F7 T90 Oset c k\r\nhi\r\n"), "HD Oset c1 kk\r\n");
  EXPECT_EQ(send("mg k t v s Oget f k c\r\n"), "VA 2 t90 s2 Oget f7 kk c1\r\nhi\r\n");
  EXPECT_EQ(send("mg missing s Oget k\r\n"), "EN Oget kmissing\r\n");
}

TEST_F(Meta, ATimeToLiveIsReportedAsItIsAtItsFlag) {
  send("ms k 0 T90\r\n\r\n");
  EXPECT_EQ(send("mg k t T30\r\nmg k T60 t\r\nmg k T-1 t\r\nmg k\r\n"),
            "HD t90\r\nHD t60\r\nHD t0\r\nEN\r\n");
}

TEST_F(Meta, UseIsReportedAsItWasBeforeTheRequest) {
  send("ms k 0\r\n\r\n");
  store.time += 5;
  EXPECT_EQ(send("mg k h l u\r\nmg k h l\r\nmg k h l\r\n"), "HD h0 l5\r\nHD h0 l5\r\nHD h1 l0\r\n");
}

TEST_F(Meta, QuietModeHidesOnlyTheUsualOutcome) {
  EXPECT_EQ(send("mg k q\r\nms k 1 q\r\n1\r\nma k q\r\nmd k q\r\nmn\r\n"), "MN\r\n");
  EXPECT_EQ(send("md k q\r\nma k q\r\nms k 1 q MR\r\n1\r\nms k 1 q\r\nbad\n"),
            "NF\r\nNF\r\nNS\r\nCLIENT_ERROR bad data chunk\r\nERROR\r\n");
}

TEST_F(Meta, OneClientWinsAMissingItem) {
  EXPECT_EQ(send("mg k N30 t v\r\nmg k N30 s\r\n"), "VA 0 t30 W\r\n\r\nHD s0 Z\r\n");
  EXPECT_EQ(send("ms k 1\r\nv\r\nmg k N30 s\r\n"), "HD\r\nHD s1\r\n");
}

TEST_F(Meta, OneClientWinsAnItemThatIsAboutToExpire) {
  send("ms k 0 T100\r\n\r\n");
  store.time += 70;
  EXPECT_EQ(send("mg k R30\r\n"), "HD\r\n");
  ++store.time;
  EXPECT_EQ(send("mg k R30\r\nmg k R30\r\n"), "HD W\r\nHD Z\r\n");
}

TEST_F(Meta, OneClientWinsAnInvalidatedItem) {
  send("ms k 1\r\nv\r\nmd k I T30\r\n");
  EXPECT_EQ(send("mg k c t h v\r\nmg k h\r\n"), "VA 1 c2 t30 h0 X W\r\nv\r\nHD h1 Z X\r\n");
}

TEST_F(Meta, AnOutdatedSetCanStoreAStaleItem) {
  send("ms k 1\r\na\r\nms k 1 T50\r\nb\r\n");
  EXPECT_EQ(send("ms k 1 C1\r\nc\r\nms k 1 C9 I\r\nd\r\nms k 1 C1 I T5\r\ne\r\n"), "EX\r\nEX\r\nHD\r\n");
  EXPECT_EQ(send("mg k t v\r\n"), "VA 1 t50 X W\r\ne\r\n");
}

TEST_F(Meta, ModesChooseHowToStore) {
  EXPECT_EQ(
      send(
          "ms k 1 ME\r\nb\r\nms k 1 ME\r\nx\r\nms k 1 MA\r\nc\r\nms k 1 MP C1\r\nx\r\nms k 1 MP C2\r\na\r\n"),
      "HD\r\nNS\r\nHD\r\nEX\r\nHD\r\n");
  EXPECT_EQ(send("mg k v\r\nmd k C1\r\nmd k C3\r\n"), "VA 3\r\nabc\r\nEX\r\nHD\r\n");
}

TEST_F(Meta, ArithmeticCanCreateItsItem) {
  EXPECT_EQ(send("ma k N60 J10 D5 t v\r\nma k N9 J10 D5 t v\r\n"), "VA 2 t60\r\n10\r\nVA 2 t60\r\n15\r\n");
  EXPECT_EQ(send("ma k C1 Oold\r\nma k C2 M- T0 t c v\r\n"), "EX Oold\r\nVA 2 t-1 c3\r\n14\r\n");
}

TEST_F(Meta, ArithmeticMovesTheExpiryWhetherOrNotTheNumberGrows) {
  send("ms k 1\r\n8\r\n");
  EXPECT_EQ(send("ma k T50 q\r\nmg k t\r\nma k T90 q\r\nmg k t\r\n"), "HD t50\r\nHD t90\r\n");
}

TEST_F(Meta, Base64NamesTheSameItemAsThePlainKey) {
  send("set a 0 0 1\r\n1\r\nset ab 0 0 1\r\n2\r\nset abc 0 0 1\r\n3\r\n");
  EXPECT_EQ(send("mg YQ== b v k\r\nmg YWI= b v\r\nmg YWJj b v\r\n"),
            "VA 1 kYQ== b\r\n1\r\nVA 1\r\n2\r\nVA 1\r\n3\r\n");
  for (const std::string key : {"YQ", "Y===", "====", "Y=Q=", "YW-_"}) {
    EXPECT_EQ(send("mg " + key + " b\r\n"), "CLIENT_ERROR error decoding key\r\n") << key;
  }
}

TEST_F(Meta, ASetWithABadFlagDropsItsData) {
  EXPECT_EQ(send("ms k 2 z\r\nmn\r\nms k 2 q q\r\nmn\r\nms k 2 MZ\r\nmn\r\nmg k\r\n"),
            "CLIENT_ERROR invalid flag\r\nCLIENT_ERROR duplicate flag\r\n"
            "CLIENT_ERROR invalid mode for ms M token\r\nEN\r\n");
}

TEST_F(Meta, ALongOpaqueTokenIsRefusedBeforeAnyChange) {
  send("ms k 1\r\n1\r\n");
  EXPECT_EQ(send("ma k O" + std::string(32, 'o') + "\r\n"), "CLIENT_ERROR opaque token too long\r\n");
  EXPECT_EQ(send("mg k v O" + std::string(31, 'o') + "\r\n"), "VA 1 O" + std::string(31, 'o') + "\r\n1\r\n");
}

TEST_F(Meta, DebugDescribesAnItemWithoutUsingIt) {
  send("ms k 2 T90 F1\r\nhi\r\n");
  store.time += 3;
  const std::string description = "ME k exp=87 la=3 cas=1 fetch=no cls=1 size=66\r\n";
  EXPECT_EQ(send("me k\r\nme k\r\nme missing\r\n"), description + description + "EN\r\n");
}

}  // namespace
}  // namespace perdure::testing
