// The server on a disk that stands still, or fails.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "server/fixture.hpp"
#include "support/eventually.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using server::Durability;
using ::testing::HasSubstr;
using ::testing::StartsWith;

/// Long enough for a wrong reply to show, as a rule. A right server passes whatever its length.
constexpr std::chrono::milliseconds moment{100};

class ServerDisk : public ::testing::Test {
 protected:
  TempDir dir_;
  std::filesystem::path path_ = dir_ / "heap";
};

TEST_F(ServerDisk, SyncHoldsOnlyTheRepliesThatShowAnUnsyncedChange) {
  SimulatedServer server(path_, Durability::sync);
  Client writer = server.connect();
  Client reader = server.connect();
  Client bystander = server.connect();
  ASSERT_EQ(writer.set("old", "1"), "STORED");

  std::unique_lock stall(*server.disk);
  writer.send("get old\r\nms new 1 q\r\n2\r\nmn\r\n");
  EXPECT_EQ(writer.read_until("END\r\n"), "VALUE old 0 1\r\n1\r\nEND\r\n");
  reader.send("get new\r\n");
  EXPECT_EQ(bystander.get("old"), "1");
  EXPECT_GT(bystander.stat("perdure_lag_us"), 0U);
  EXPECT_FALSE(writer.has_news(moment));
  EXPECT_FALSE(reader.has_news(moment));

  stall.unlock();
  EXPECT_EQ(writer.read_line(), "MN");
  EXPECT_EQ(reader.read_until("END\r\n"), "VALUE new 0 1\r\n2\r\nEND\r\n");
}

TEST_F(ServerDisk, WritesThatArriveDuringOneSyncShareTheNext) {
  SimulatedServer server(path_, Durability::sync, 2, "epoch=manual");
  Client observer = server.connect();
  const std::uint64_t checkpoints = observer.stat("perdure_checkpoints");
  std::vector<Client> writers;
  writers.reserve(32);
  for (int number = 0; number < 32; ++number) writers.push_back(server.connect());
  for (Client& writer : writers) writer.ask("version");
  {
    const std::lock_guard stall(*server.disk);
    for (Client& writer : writers) writer.send("ms key 1\r\nx\r\n");
    // A slow machine may have the rest parked by back-pressure, which groups them just as well.
    ASSERT_TRUE(eventually(
        [&] { return observer.stat("total_items") == 32 || observer.stat("perdure_lag_us") > 250'000; }));
  }
  for (Client& writer : writers) EXPECT_EQ(writer.read_line(), "HD");
  EXPECT_LE(observer.stat("perdure_checkpoints") - checkpoints, 8U);
}

TEST_F(ServerDisk, StalledDiskParksWritersAndLeavesReadersAlone) {
  SimulatedServer server(path_, Durability::epoch);
  Client writer = server.connect();
  Client reader = server.connect();
  ASSERT_EQ(writer.set("count", "0"), "STORED");

  std::unique_lock stall(*server.disk);
  std::uint64_t count = 0;
  ASSERT_TRUE(eventually([&] {
    writer.send("incr count 1\r\n");
    if (!writer.has_news(3 * moment) && reader.get("count") == std::to_string(count)) return true;
    EXPECT_EQ(writer.read_line(), std::to_string(++count));
    return false;
  }));
  EXPECT_GE(reader.stat("perdure_lag_us"), 250'000U);

  stall.unlock();
  EXPECT_EQ(writer.read_line(), std::to_string(count + 1));
  EXPECT_EQ(reader.stat("incr_hits"), count + 1);
}

TEST_F(ServerDisk, FailureTurnsEachHeldReplyIntoAnErrorAndKeepsTheRest) {
  SimulatedServer server(path_, Durability::sync);
  Client client = server.connect();
  ASSERT_EQ(client.set("old", "1"), "STORED");
  server.disk->inject(sim::Fault::io_error);
  client.send("set new 0 0 1\r\n2\r\nget old\r\nset quiet 0 0 1 noreply\r\n3\r\nms meta 1 q\r\n4\r\nmn\r\n");
  EXPECT_EQ(client.read_until("MN\r\n"),
            "SERVER_ERROR the disk has failed\r\nVALUE old 0 1\r\n1\r\nEND\r\n"
            "SERVER_ERROR the disk has failed\r\nMN\r\n");
  EXPECT_THAT(client.ask("get new"), StartsWith("SERVER_ERROR")) << "it never became durable";
  for (const char* write : {"set old 0 0 1\r\n5", "delete old", "touch old 5", "incr old 1", "flush_all"}) {
    EXPECT_EQ(client.ask(write), "SERVER_ERROR the disk has failed") << write;
  }
  EXPECT_EQ(client.get("old"), "1");
  EXPECT_EQ(client.stat("perdure_disk_failed"), 1U);
  EXPECT_THAT(server.log(), HasSubstr("Input/output error"));
}

TEST_F(ServerDisk, FailureInTheBackgroundIsLoggedOnceWithoutWaitingForAWrite) {
  SimulatedServer server(path_, Durability::epoch);
  Client client = server.connect();
  server.disk->inject(sim::Fault::no_space);
  ASSERT_EQ(client.set("key", "1"), "STORED");
  ASSERT_TRUE(eventually([&] { return server.log().find("disk is full") != std::string::npos; }));
  const std::string log = server.log();
  EXPECT_THAT(log, HasSubstr(path_.string()));
  for (int round = 0; round < 3; ++round) EXPECT_EQ(client.set("key", "2"), "SERVER_ERROR the disk is full");
  EXPECT_EQ(client.get("key"), "1");
  EXPECT_EQ(server.log(), log);
}

TEST_F(ServerDisk, ClientThatLeavesWithHeldRepliesHarmsNobody) {
  SimulatedServer server(path_, Durability::sync);
  Client stayer = server.connect();
  Client closer = server.connect();
  {
    const std::lock_guard stall(*server.disk);
    for (int round = 0; round < 20; ++round) server.connect().send("set gone 0 0 1\r\n1\r\n");
    closer.send("set key 0 0 1\r\n2\r\n");
    closer.end_sending();
    EXPECT_EQ(stayer.get("other"), std::nullopt);
  }
  EXPECT_EQ(closer.read_to_end(), "STORED\r\n");
  EXPECT_TRUE(eventually([&] { return stayer.stat("curr_connections") == 1; }));
}

TEST_F(ServerDisk, FailureAmongManyWritesLeavesOtherKeysReadable) {
  SimulatedServer server(path_, Durability::sync, 1, "epoch=manual");
  Client client = server.connect();
  const auto set_many = [&](const std::string& prefix) {
    std::string requests;
    for (int number = 0; number < 3000; ++number) {
      requests += "set " + prefix + std::to_string(number) + " 0 0 1 noreply\r\nx\r\n";
    }
    EXPECT_EQ(client.ask(requests + "mn"), "MN");
  };
  set_many("old");
  server.disk->inject(sim::Fault::io_error);
  set_many("new");
  ASSERT_EQ(client.stat("perdure_disk_failed"), 1U);
  for (int number = 0; number < 3000; ++number) {
    ASSERT_EQ(client.get("old" + std::to_string(number)), "x");
    ASSERT_EQ(client.get("absent" + std::to_string(number)), std::nullopt);
  }
}

TEST_F(ServerDisk, FailureInAStreamOfWritesAnswersEachOfThem) {
  for (int round = 0; round < 10; ++round) {
    SimulatedServer server(dir_ / std::to_string(round), Durability::epoch, 1, "epoch=1ms");
    Client client = server.connect();
    constexpr int batch_size = 500;
    std::string batch;
    for (int number = 0; number < batch_size; ++number) batch += "ms key 1\r\nx\r\n";
    server.disk->inject(sim::Fault::io_error, round);
    for (std::string reply; reply != "SERVER_ERROR the disk has failed";) {
      client.send(batch);
      for (int number = 0; number < batch_size; ++number) {
        reply = client.read_line();
        ASSERT_THAT(reply, ::testing::AnyOf("HD", "SERVER_ERROR the disk has failed"));
      }
    }
  }
}

}  // namespace
}  // namespace perdure::testing
