// What the protocols do when the store is busy, has lost its disk, or is out of memory.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "protocol/support/conversation.hpp"
#include "protocol/support/packets.hpp"

namespace perdure::testing {
namespace {

using server::Admission;
using Form = server::Refusal::Form;

constexpr const char* disk_error = "SERVER_ERROR disk failed\r\n";

std::vector<std::string> text_changes() {
  return {"set k 0 0 1\r\n2\r\n",
          "add n 0 0 1\r\n2\r\n",
          "replace k 0 0 1\r\n2\r\n",
          "append k 0 0 1\r\n2\r\n",
          "prepend k 0 0 1\r\n2\r\n",
          "cas k 0 0 1 1\r\n2\r\n",
          "incr k 1\r\n",
          "decr k 1\r\n",
          "touch k 9\r\n",
          "gat 9 k\r\n",
          "gats 9 k\r\n",
          "delete k\r\n",
          "flush_all\r\n",
          "ms k 1 q\r\n2\r\n",
          "md k q\r\n",
          "ma k q\r\n",
          "mg k T9 q\r\n",
          "mg n N9 q\r\n",
          "set k 0 0 1100000\r\n" + std::string(1'100'000, 'v') + "\r\n"};
}

std::vector<Packet> binary_changes() {
  return {{.opcode = Opcode::setq, .extras = item_extras(0, 0), .key = "k", .value = "2", .opaque = 1},
          {.opcode = Opcode::append, .key = "k", .value = "2", .opaque = 2},
          {.opcode = Opcode::eraseq, .key = "k", .opaque = 3},
          {.opcode = Opcode::decrementq, .extras = number_extras(1, 0, 0), .key = "k", .opaque = 4},
          {.opcode = Opcode::gatq, .extras = big_endian(9, 4), .key = "k", .opaque = 5},
          {.opcode = Opcode::touch, .extras = big_endian(9, 4), .key = "k", .opaque = 6},
          {.opcode = Opcode::flushq, .opaque = 7}};
}

std::string first_binary_item() {
  return Packet{.opcode = Opcode::set, .extras = item_extras(0, 0), .key = "k", .value = "1"}.bytes();
}

void expect_retry_to_end_as_if_never_busy(const std::string& setup, const std::string& request) {
  SCOPED_TRACE(request.substr(0, 30));
  Conversation calm;
  Conversation busy;
  calm.send(setup);
  busy.send(setup);
  busy.store.admission = Admission::busy;
  EXPECT_EQ(busy.send(request), "");
  EXPECT_TRUE(busy.is_retrying());
  EXPECT_EQ(busy.store.contents(), calm.store.contents());
  busy.store.admission = Admission::granted;
  EXPECT_EQ(busy.send(""), calm.send(request));
  EXPECT_EQ(busy.store.contents(), calm.store.contents());
  EXPECT_EQ(busy.counts(), calm.counts());
}

class Admitting : public ::testing::Test, protected Conversation {};

TEST_F(Admitting, ABusyStorePostponesEveryChange) {
  for (const std::string& request : text_changes())
    expect_retry_to_end_as_if_never_busy("ms k 1\r\n1\r\n", request);
  for (const Packet& request : binary_changes())
    expect_retry_to_end_as_if_never_busy(first_binary_item(), request.bytes());
}

TEST_F(Admitting, ABusyStorePostponesAWinWithoutCountingAUse) {
  expect_retry_to_end_as_if_never_busy("ms k 1\r\n1\r\nmd k I\r\n", "mg k h v\r\n");
  expect_retry_to_end_as_if_never_busy("ms k 1 T5\r\n1\r\n", "mg k h R30\r\n");
}

TEST_F(Admitting, ReadsNeverAskToBeAdmitted) {
  send("ms k 1 T100\r\n1\r\n");
  store.admit_count = 0;
  send(
      "get k n\r\ngets k\r\nmg k v h l t\r\nmg n v\r\nmg k N9 R9\r\nme k\r\nmn\r\nstats\r\nlru_crawler "
      "metadump all\r\n");
  Conversation binary;
  binary.send(Packet{.opcode = Opcode::get, .key = "k"}.bytes() + Packet{.opcode = Opcode::stat}.bytes());
  EXPECT_EQ(store.admit_count + binary.store.admit_count, 0);
}

TEST_F(Admitting, AFailedDiskRefusesEveryTextChangeAndServesReads) {
  send("ms k 1\r\n1\r\n");
  store.admission = Admission::refused;
  for (const std::string& request : text_changes()) {
    EXPECT_EQ(send(request), disk_error) << request.substr(0, 30);
    EXPECT_EQ(send("mg k v t c\r\n"), "VA 1 t-1 c1\r\n1\r\n");
  }
  EXPECT_EQ(send("set k 0 0 2 noreply\r\nmn\r\ndelete k noreply\r\n"), "");
}

TEST_F(Admitting, AFailedDiskRefusesEveryBinaryChangeAndServesReads) {
  send(first_binary_item());
  store.admission = Admission::refused;
  for (const Packet& request : binary_changes()) {
    const Packet error{
        .opcode = request.opcode, .status = 0x84, .value = "disk failed", .opaque = request.opaque};
    EXPECT_EQ(parse_responses(send(request.bytes())), std::vector{error});
    EXPECT_EQ(parse_responses(send(Packet{.opcode = Opcode::get, .key = "k"}.bytes())).at(0).value, "1");
  }
}

TEST_F(Admitting, RefusedDataIsNotBuffered) {
  store.admission = Admission::refused;
  EXPECT_EQ(send("set k 0 0 1000\r\n" + std::string(999, 'v')), disk_error);
  EXPECT_EQ(buffered_bytes(), 0);
  EXPECT_EQ(send("v\r\nmn\r\n"), "MN\r\n");
}

TEST_F(Admitting, AFailedDiskServesAStaleItemWithoutAWin) {
  send("ms k 1\r\n1\r\nmd k I\r\n");
  store.admission = Admission::refused;
  EXPECT_EQ(send("mg k v\r\n"), "VA 1 X\r\n1\r\n");
}

TEST_F(Admitting, ALongGatWaitsOrEndsWhereTheStoreStopsAdmittingIt) {
  send("ms k 1\r\n1\r\ngat 9" + std::string(70'000, ' '));
  EXPECT_EQ(send("k "), "VALUE k 0 1\r\n1\r\n");
  store.admission = Admission::busy;
  EXPECT_EQ(send("k "), "");
  EXPECT_TRUE(is_retrying());
  store.admission = Admission::refused;
  EXPECT_EQ(send("k k"), disk_error);
  EXPECT_EQ(send(" k\r\nmn\r\n"), "MN\r\n");
}

TEST_F(Admitting, EachStepSaysHowToTakeItsReplyBack) {
  std::string many_keys = "get";
  for (int count = 0; count < 600; ++count) many_keys += " k";
  send("set k 0 0 1\r\n1\r\nincr k 1 noreply\r\nmd n q\r\nma k q\r\nget k k\r\n" + many_keys + "\r\n");
  std::vector<Form> forms;
  for (const TakenStep& step : steps()) forms.push_back(step.refusal.form);
  EXPECT_THAT(forms, ::testing::ElementsAre(Form::text, Form::silent, Form::text, Form::text, Form::text,
                                            Form::breaking, Form::breaking));
}

TEST_F(Admitting, AQuietBinaryReplyCanBeTakenBackWithAnError) {
  ASSERT_EQ(send(binary_changes().front().bytes()), "");
  std::string output;
  write_refusal(steps().at(0).refusal, "why", output);
  const Packet error{.opcode = Opcode::setq, .status = 0x84, .value = "why", .opaque = 1};
  EXPECT_EQ(parse_responses(output), std::vector{error});
}

TEST_F(Admitting, WithoutMemoryOnlyASetLosesTheOldItem) {
  const std::string no_memory = "SERVER_ERROR out of memory storing object\r\n";
  send("ms k 1\r\n9\r\n");
  store.is_full = true;
  EXPECT_EQ(send("replace k 0 0 1\r\n2\r\nappend k 0 0 1\r\n2\r\n"), no_memory + no_memory);
  EXPECT_EQ(send("incr k 1\r\nma n N0\r\nmg n N0\r\n"),
            "SERVER_ERROR out of memory\r\nSERVER_ERROR Out of memory allocating new item\r\nEN\r\n");
  EXPECT_EQ(send("mg k v\r\nset k 0 0 1\r\n2\r\nmg k v\r\n"), "VA 1\r\n9\r\n" + no_memory + "EN\r\n");
  EXPECT_EQ(host.total(server::Counter::store_no_memory), 3);
}

TEST_F(Admitting, WithoutMemoryABinarySetSaysSo) {
  store.is_full = true;
  EXPECT_EQ(parse_responses(send(first_binary_item())).at(0).status, 0x82);
}

}  // namespace
}  // namespace perdure::testing
