#include <gtest/gtest.h>

#include "server/outbox.hpp"

namespace perdure::server {
namespace {

using Form = Refusal::Form;

void add_reply(Outbox& outbox, std::string_view reply, Ticket ticket = 0, Form form = Form::text) {
  const std::size_t start = outbox.bytes().size();
  outbox.bytes() += reply;
  if (ticket != 0) outbox.hold(start, ticket, {form});
}

TEST(Outbox, RepliesGoInOrderAsTheirTicketsComeUp) {
  Outbox outbox;
  add_reply(outbox, "aaaa");
  add_reply(outbox, "b", 2);
  add_reply(outbox, "c", 1);
  add_reply(outbox, "", 3, Form::silent);
  add_reply(outbox, "d");
  outbox.release_up_to(1);
  EXPECT_EQ(outbox.sendable(), "aaaa");
  outbox.drop_sent(1);
  outbox.drop_sent(3);
  outbox.release_up_to(2);
  EXPECT_EQ(outbox.sendable(), "bc");
  outbox.release_up_to(3);
  EXPECT_EQ(outbox.sendable(), "bcd");
  outbox.drop_sent(3);
  EXPECT_TRUE(outbox.is_empty());
}

TEST(Outbox, RefusalReplacesOnlyWhatIsNotDurable) {
  Outbox outbox;
  add_reply(outbox, "aa");
  add_reply(outbox, "b", 2);
  add_reply(outbox, "c", 1);
  add_reply(outbox, "", 2, Form::silent);
  add_reply(outbox, "d");
  outbox.drop_sent(1);
  EXPECT_TRUE(outbox.refuse_held(1, "why"));
  EXPECT_EQ(outbox.sendable(), "aSERVER_ERROR why\r\ncd");
}

TEST(Outbox, NothingFollowsARefusalInTheMiddleOfAReply) {
  Outbox outbox;
  add_reply(outbox, "a");
  add_reply(outbox, "b", 1, Form::breaking);
  add_reply(outbox, "c");
  EXPECT_FALSE(outbox.refuse_held(0, "why"));
  EXPECT_EQ(outbox.sendable(), "aSERVER_ERROR why\r\n");
}

TEST(Outbox, QuietWritesFillItUnlessNoneCanGetAnError) {
  Outbox silent;
  Outbox quiet;
  for (Ticket ticket = 1; ticket <= 10'000; ++ticket) {
    add_reply(silent, "", ticket, Form::silent);
    add_reply(quiet, "", ticket, Form::text);
  }
  EXPECT_TRUE(quiet.is_full());
  EXPECT_FALSE(silent.is_full());
  silent.release_up_to(9999);
  EXPECT_TRUE(silent.is_holding());
}

}  // namespace
}  // namespace perdure::server
