#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "protocol/support/conversation.hpp"
#include "protocol/support/packets.hpp"

namespace perdure::testing {
namespace {

using ::testing::ElementsAre;

TEST(Lookahead, NamesTheKeysOfPipelinedCommandsAndSkipsTheirData) {
  Conversation conversation;
  conversation.send(
      "get a\r\nset b 0 0 7\r\nget x\r\n\r\nms c 7 q\r\nget y\r\n\r\nmn\r\nmg d v\r\nget unfinished");
  EXPECT_THAT(conversation.store.prefetched, ElementsAre("a", "b", "c", "d"));
}

TEST(Lookahead, NamesEachKeyOfALongRetrievalOrPipelineOnce) {
  std::vector<std::string> keys;
  std::string retrieval = "get";
  std::string lines;
  std::string packets;
  for (int number = 0; number < 100; ++number) {
    const std::string& key = keys.emplace_back(std::to_string(number));
    retrieval += " " + key;
    lines += "delete " + key + "\r\n";
    packets +=
        Packet{.opcode = Opcode::set, .extras = item_extras(0, 0), .key = key, .value = "value"}.bytes();
  }
  for (const std::string& input : {retrieval + "\r\n", lines, packets}) {
    Conversation conversation;
    conversation.send(input);
    EXPECT_EQ(conversation.store.prefetched, keys);
  }
}

TEST(Lookahead, LeavesALoneRequestAlone) {
  Conversation conversation;
  conversation.send("get a\r\n");
  EXPECT_THAT(conversation.store.prefetched, ::testing::IsEmpty());
}

}  // namespace
}  // namespace perdure::testing
