// Clients that are slow, many or careless.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "base/format.hpp"
#include "server/fixture.hpp"
#include "support/eventually.hpp"
#include "support/server.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

std::string repeated(std::string_view text, std::size_t count) {
  std::string result;
  for (; count != 0; --count) result += text;
  return result;
}

class Clients : public ::testing::Test {
 protected:
  /// One worker, so that every client shares it with the others.
  ServerProcess& start(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"-t", "1"});
    return server_.emplace(perdure_program(), dir_ / "heap", flags);
  }

  std::uint64_t resident_bytes() {
    std::ifstream status(format_text("/proc/{}/status", server_->process().id()));
    std::string word;
    while (status >> word && word != "RssAnon:") continue;
    std::uint64_t size_kib = 0;
    status >> size_kib;
    EXPECT_GT(size_kib, 0U);
    return size_kib * kib;
  }

  /// Sends `bytes` over and over, until the server has taken `limit_bytes` or takes no more.
  static std::uint64_t flood(Client& flooder, Client& bystander, std::string_view bytes,
                             std::uint64_t limit_bytes) {
    std::uint64_t sent_bytes = 0;
    for (int refusals = 0; refusals < 200 && sent_bytes < limit_bytes;) {
      const std::size_t count = flooder.send_some(bytes.substr(sent_bytes % bytes.size()));
      sent_bytes += count;
      refusals = count == 0 ? refusals + 1 : 0;
      if (count == 0) {
        EXPECT_EQ(bystander.ask("mn"), "MN");
      }
    }
    return sent_bytes;
  }

  TempDir dir_;
  std::optional<ServerProcess> server_;
};

TEST_F(Clients, OneThatNeverReadsTakesLittleMemoryAndLaterGetsEveryReply) {
  Client bystander = start().connect();
  const std::string value(200 * kib, 'v');
  ASSERT_EQ(bystander.set("k", value), "STORED");
  const std::uint64_t before_bytes = resident_bytes();

  Client hoarder = server_->connect();
  constexpr std::size_t count = 1000;
  hoarder.send(repeated("get k\r\n", count / 2) + "get" + repeated(" k", count / 2) + "\r\n");
  Client flooder = server_->connect();
  EXPECT_LT(flood(flooder, bystander, repeated("get k\r\n", 10'000), 200 * mib), 200 * mib);
  EXPECT_LT(resident_bytes(), before_bytes + 32 * mib);

  const std::string hit = format_text("VALUE k 0 {}\r\n{}\r\n", value.size(), value);
  for (std::size_t number = 1; number <= count; ++number) {
    ASSERT_TRUE(hoarder.read_bytes(hit.size()) == hit) << number;
    if (number <= count / 2 || number == count) {
      ASSERT_EQ(hoarder.read_line(), "END");
    }
  }
}

TEST_F(Clients, EndlessInputTakesLittleMemory) {
  Client bystander = start().connect();
  const std::uint64_t before_bytes = resident_bytes();
  for (const char* opening : {"", "get ", "set key 0 0 2000000000\r\n", "ms key 2000000000\r\n"}) {
    for (const std::string& filler : {std::string(mib, 'x'), std::string(mib, ' ')}) {
      Client flooder = server_->connect();
      flooder.send(opening);
      flood(flooder, bystander, filler, 64 * mib);
      EXPECT_LT(resident_bytes(), before_bytes + 32 * mib) << opening;
    }
  }
  EXPECT_EQ(bystander.set("key", "value"), "STORED");
}

TEST_F(Clients, OneThatStallsInARequestDelaysNoOtherNorAnyCheckpoint) {
  Client staller = start({"--durability", "sync"}).connect();
  staller.send("set slow 0 0 10\r\n01234");
  Client bystander = server_->connect();
  EXPECT_EQ(bystander.set("slow", "first"), "STORED");
  EXPECT_EQ(staller.ask("56789"), "STORED");
  EXPECT_EQ(bystander.get("slow"), "0123456789");
}

TEST_F(Clients, OneThatLeavesInARequestChangesNothing) {
  Client client = start().connect();
  ASSERT_EQ(client.set("key", "old"), "STORED");
  Client leaver = server_->connect();
  leaver.send("set key 0 0 10\r\n01234");
  leaver.end_sending();
  EXPECT_EQ(leaver.read_to_end(), "");
  EXPECT_EQ(client.get("key"), "old");
}

TEST_F(Clients, LongPipelineIsAnsweredInFullAfterTheClientHasStoppedSending) {
  for (const char* durability : {"epoch", "sync"}) {
    Client client = start({"--durability", durability}).connect();
    constexpr int count = 20'000;
    std::string expected = "STORED\r\n";
    for (int number = 1; number <= count; ++number) expected += format_text("{}\r\n", number);
    const std::jthread sender([&] {
      client.send("set n 0 0 1\r\n0\r\n" + repeated("incr n 1\r\n", count));
      client.end_sending();
    });
    EXPECT_TRUE(client.read_to_end() == expected) << durability;
  }
}

TEST_F(Clients, OnesPastTheLimitAreToldAndTheRestGoOn) {
  start({"-c", "3"});
  std::vector<Client> clients;
  for (int number = 0; number < 3; ++number) {
    ASSERT_EQ(clients.emplace_back(server_->connect()).ask("mn"), "MN");
  }
  for (int number = 0; number < 50; ++number) {
    ASSERT_EQ(server_->connect().read_to_end(), "ERROR Too many open connections\r\n");
  }
  EXPECT_EQ(clients[0].stat("rejected_connections"), 50U);
  EXPECT_EQ(clients[0].stats("conns").size(), 9U);
  clients.pop_back();
  ASSERT_TRUE(eventually([&] { return clients[0].stat("curr_connections") == 2; }));
  EXPECT_EQ(server_->connect().ask("mn"), "MN");
}

TEST_F(Clients, TheirRequestsShowInTheCpuTimes) {
  Client client = start().connect();
  const auto cpu_seconds = [&] {
    const auto stats = client.stats();
    return std::stod(stats.at("rusage_user")) + std::stod(stats.at("rusage_system"));
  };
  const double before = cpu_seconds();
  EXPECT_TRUE(eventually([&] { return cpu_seconds() > before; }));
}

TEST_F(Clients, IncrementsFromManyThreadsAllCount) {
  for (const auto durability : {server::Durability::epoch, server::Durability::sync}) {
    const SimulatedServer server(dir_ / "heap", durability, 3, "epoch=1ms");
    ASSERT_EQ(server.connect().set("n", "0"), "STORED");
    std::vector<std::jthread> threads(6);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        Client client = server.connect();
        for (int round = 0; round < 50; ++round) {
          EXPECT_EQ(client.ask(repeated("incr n 1 noreply\r\n", 20) + "mn"), "MN");
        }
      });
    }
    threads.clear();
    EXPECT_EQ(server.connect().get("n"), "6000");
  }
}

}  // namespace
}  // namespace perdure::testing
