// `perdure serve --raft` as real processes.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perdure/replica/cluster.hpp>

#include <chrono>
#include <fstream>
#include <future>
#include <string>

#include "base/bytes.hpp"
#include "base/format.hpp"
#include "memcached/replicated/server_cluster.hpp"
#include "protocol/support/packets.hpp"
#include "support/addresses.hpp"
#include "support/eventually.hpp"
#include "support/server.hpp"

namespace perdure::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view update_error =
    "SERVER_ERROR no answer from the cluster; a write may still take effect";
constexpr std::string_view read_error = "SERVER_ERROR no answer from the cluster";

void expect_agreement(const ServerCluster& servers) {
  replica::ClientOptions options = servers.client_options();
  options.timeout = std::chrono::seconds(50);
  const replica::ClusterStatus status = replica::Cluster(options).compare();
  EXPECT_EQ(status.members.size(), servers.size());
  for (const replica::ClusterStatus::Row& row : status.members) {
    EXPECT_EQ(row.problem, "");
    EXPECT_EQ(row.status.diverged_at, 0);
  }
}

std::uint64_t resident_bytes(const Process& process) {
  std::uint64_t pages = 0;
  std::ifstream(format_text("/proc/{}/statm", process.id())) >> pages >> pages;
  return pages * 4 * kib;
}

ProcessResult run_perdure(std::vector<std::string> words) {
  words.insert(words.begin(), ClusterProcesses::program());
  return run_process(words);
}

TEST(ReplicatedServer, AWriteAtOneMemberIsReadAtAnotherAndOutlivesThemAll) {
  ServerCluster servers;
  servers.form();
  for (std::size_t index = 0; index < 3; ++index) {
    ASSERT_EQ(servers.connect(index).set("key", std::to_string(index)), "STORED");
    EXPECT_EQ(servers.connect((index + 1) % 3).get("key"), std::to_string(index));
  }
  const std::string line = servers.connect(0).ask("mg key c v");
  for (std::size_t index = 0; index < 3; ++index) servers.kill(index);
  servers.form();
  for (std::size_t index = 0; index < 3; ++index) EXPECT_EQ(servers.connect(index).ask("mg key c v"), line);
  expect_agreement(servers);

  EXPECT_TRUE(eventually([&] {
    auto stats = servers.connect(servers.wait_for_leader()).stats();
    return stats["perdure_role"] == "leader" && stats["perdure_leader"] == stats["perdure_member"] &&
           stats["perdure_applied"] != "0";
  }));
  const ProcessResult stopped = servers.stop(1);
  EXPECT_EQ(stopped.status, 0) << stopped;
  const std::string heap = servers.place(1).heap.string();
  EXPECT_EQ(run_perdure({"get", heap, "key"}).out, "2\n");
  EXPECT_EQ(run_perdure({"dump", heap}).out, "key\t2\n");
  EXPECT_THAT(run_perdure({"info", heap}).out, HasSubstr("memcached.items"));
  EXPECT_THAT(run_perdure({"serve", heap, "-p", "0"}).err, HasSubstr("belongs to a cluster's member"));
}

TEST(ReplicatedServer, APipelineCountsOnceAndKeepsItsOrderWhenTheLeaderIsKilled) {
  ServerCluster servers;
  const std::size_t leader = servers.form();
  Client client = servers.connect((leader + 1) % 3);
  ASSERT_EQ(client.set("count", "100000"), "STORED");
  std::string requests;
  for (int index = 0; index < 20; ++index) requests += "incr count 1\r\nmg count v\r\n";
  // So many reads in a row travel apart from the writes.
  for (int index = 0; index < 300; ++index) requests += "mg none q\r\n";
  requests += "mg count v\r\n";

  int count = 100'000;
  std::future<ProcessResult> killed;
  for (int round = 0, rounds_since = 0; rounds_since < 10; ++round) {
    if (round == 5) killed = std::async(std::launch::async, [&] { return servers.kill(leader); });
    if (round > 5 && killed.wait_for(std::chrono::seconds(0)) == std::future_status::ready) ++rounds_since;
    client.send(requests + requests);
    std::string expected;
    for (int half = 0; half < 2; ++half) {
      for (int index = 0; index < 20; ++index) expected += format_text("{0}\r\nVA 6\r\n{0}\r\n", ++count);
      expected += format_text("VA 6\r\n{}\r\n", count);
    }
    ASSERT_EQ(client.read_bytes(expected.size()), expected);
  }
  servers.form();
  EXPECT_EQ(servers.connect(leader).get("count"), std::to_string(count));
  expect_agreement(servers);
}

TEST(ReplicatedServer, AllMembersEvictAndExpireAlikeEvenOneThatWasWiped) {
  ServerCluster servers({"-m", "2"});
  servers.form();
  Client writer = servers.connect(0);
  ASSERT_EQ(writer.set("hot", "read often"), "STORED");
  ASSERT_EQ(writer.set("cold", "never read"), "STORED");
  for (int index = 0; index < 300; ++index) {
    ASSERT_EQ(writer.set(format_text("key{}", index), std::string(20'000, 'v'), index % 3), "STORED");
    ASSERT_EQ(writer.set(format_text("kept{}", index), std::string(10'000, 'v')), "STORED");
    ASSERT_EQ(writer.get("hot"), "read often");
  }
  EXPECT_EQ(writer.get("cold"), std::nullopt);
  EXPECT_GT(writer.stat("evictions"), 0);

  // The member that starts last decides the limit.
  servers.wipe(2);
  servers.flags = {"-m", "1"};
  servers.form();
  ASSERT_EQ(writer.set("brief", "v", 1), "STORED");
  for (std::size_t index = 0; index < 3; ++index) {
    Client client = servers.connect(index);
    EXPECT_TRUE(
        eventually([&] { return client.stat("limit_maxbytes") == mib && client.stat("bytes") <= mib; }));
    EXPECT_TRUE(eventually([&] { return !client.get("brief"); }));
  }
  expect_agreement(servers);

  EXPECT_EQ(writer.ask("flush_all 1"), "OK");
  EXPECT_TRUE(eventually([&] { return servers.connect(2).stat("curr_items") == 0; }));
  expect_agreement(servers);
}

TEST(ReplicatedServer, ReadsReachTheLogWithoutAnyWrite) {
  ServerCluster servers;
  servers.form();
  Client reader = servers.connect(0);
  Client watcher = servers.connect(1);
  ASSERT_EQ(reader.set("key", "v"), "STORED");
  EXPECT_EQ(watcher.ask("mg key h u"), "HD h0");
  EXPECT_TRUE(eventually([&] { return reader.get("key") && watcher.ask("mg key h u") == "HD h1"; }));
}

TEST(ReplicatedServer, WithoutAQuorumEachRequestForItemsGetsAnErrorAndTheOthersAnAnswer) {
  ServerCluster servers({"--timeout", "300ms"});
  servers.start(0);
  Client client = servers.connect(0);
  EXPECT_EQ(client.stats().at("perdure_role"), "waiting");
  EXPECT_EQ(client.ask("get key"), read_error);
  client.send("set a 0 0 1\r\nv\r\nset b 0 0 1 noreply\r\nv\r\nbogus\r\nmd a q\r\nmn\r\n");
  EXPECT_EQ(client.read_until("MN\r\n"), format_text("{0}\r\nERROR\r\n{0}\r\nMN\r\n", update_error));

  Client binary = servers.connect(0);
  binary.send(Packet{.opcode = Opcode::eraseq, .key = "a", .opaque = 7}.bytes());
  const std::string header = binary.read_bytes(header_size);
  const Packet refusal = parse_responses(header + binary.read_bytes(body_size_of(header))).at(0);
  EXPECT_EQ(refusal.status, 0x84);
  EXPECT_EQ(refusal.opaque, 7);

  const std::size_t leader = servers.form();
  EXPECT_TRUE(eventually([&] { return client.set("key", "v") == "STORED"; }));
  servers.kill((leader + 1) % 3);
  servers.kill((leader + 2) % 3);
  EXPECT_EQ(servers.connect(leader).set("key", "other"), update_error);
  EXPECT_EQ(servers.connect(leader).ask("get key"), read_error);
}

TEST(ReplicatedServer, StaleReadsSeeTheirConnectionsWritesAndNeedNoQuorum) {
  ServerCluster servers({"--reads", "stale"});
  const std::size_t leader = servers.form();
  const std::size_t follower = (leader + 1) % 3;
  Client client = servers.connect(follower);
  for (int index = 10; index < 60; ++index) {
    client.send(format_text("ms key 2 q\r\n{}\r\n", index));
    ASSERT_EQ(client.get("key"), std::to_string(index));
  }
  ASSERT_EQ(client.set("brief", "v", 2), "STORED");
  ASSERT_EQ(client.set("last", "v"), "STORED");
  Client other = servers.connect(follower);
  ASSERT_TRUE(eventually(
      [&] { return run_perdure({"get", servers.place(follower).heap.string(), "last"}).status == 0; }));
  servers.kill(leader);
  servers.kill((leader + 2) % 3);
  EXPECT_EQ(other.get("key"), "59");
  EXPECT_TRUE(eventually([&] { return !other.get("brief"); }));
}

TEST(ReplicatedServer, HugeRepliesComeInPartsAndAClientThatNeverReadsHoldsLittle) {
  ServerCluster servers({"-I", "3m"}, 1);
  servers.form();
  const std::string value(3 * mib - 100, 'v');
  Client client = servers.connect(0);
  ASSERT_EQ(client.set("k", value), "STORED");
  const std::string entry = format_text("VALUE k 0 {}\r\n{}\r\n", value.size(), value);
  for (const char* line : {"get k k k k k k k\r\n", "gat 0 k k k k k k k\r\n"}) {
    client.send(line);
    for (int index = 0; index < 7; ++index) ASSERT_TRUE(client.read_bytes(entry.size()) == entry);
    EXPECT_EQ(client.read_line(), "END");
  }

  const std::uint64_t before_bytes = resident_bytes(servers.process(0));
  std::string flood;
  for (int index = 0; index < 10'000; ++index) flood += "get k\r\n";
  Client deaf = servers.connect(0);
  for (int round = 0; round < 200; ++round) {
    deaf.send_some(flood);
    ASSERT_EQ(client.ask("mg k"), "HD");
  }
  EXPECT_LT(resident_bytes(servers.process(0)), before_bytes + 150 * mib);
}

TEST(ReplicatedServer, RequestsOutliveAClientThatLeavesAndThenItsSeatIsFree) {
  ServerCluster servers({}, 2);
  servers.start(0);
  servers.connect(0).send("set left 0 0 1 noreply\r\nv\r\nget left\r\n");
  Client half_closed = servers.connect(0);
  half_closed.send("set key 0 0 1\r\nv\r\nversion\r\nget key\r\n");
  half_closed.end_sending();
  servers.form();
  EXPECT_THAT(half_closed.read_to_end(),
              ::testing::MatchesRegex("STORED\r\nVERSION .*\r\nVALUE key 0 1\r\nv\r\nEND\r\n"));
  Client client = servers.connect(0);
  EXPECT_TRUE(eventually([&] { return client.get("left") && client.stat("curr_connections") == 1; }));
}

TEST(ReplicatedServer, ASignalStopsAMemberWhoseClientsWaitAndRemovalStopsItWithAnError) {
  ServerCluster servers;
  servers.start(0);
  Client waiting = servers.connect(0);
  waiting.send("version\r\nset key 0 0 1\r\nv\r\n");
  waiting.read_line();
  EXPECT_EQ(servers.stop(0).status, 0);

  const std::size_t follower = (servers.form() + 1) % 3;
  replica::ClientOptions options = servers.client_options();
  options.timeout = std::chrono::seconds(50);
  replica::Cluster(options).remove(servers.place(follower).address);
  const ProcessResult result = servers.wait_for_exit(follower);
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("removed"));
}

TEST(ReplicatedServer, ALocalServersItemsAreCarriedOverByAMemberThatFoundsAlone) {
  ServerCluster servers({}, 1);
  const std::filesystem::path heap = servers.place(0).heap;
  std::uint64_t count = 0;
  {
    ServerProcess local(ClusterProcesses::program(), heap, {"-m", "1"});
    Client client = local.connect();
    for (int index = 0; index < 8000; ++index) client.send(format_text("ms key{} 1 T9000 q\r\nv\r\n", index));
    count = client.stat("curr_items");
    ASSERT_EQ(local.stop().status, 0);
  }
  const std::string items = run_perdure({"dump", heap.string()}).out;
  const std::vector<std::string> addresses = free_addresses(3);
  const ProcessResult refused = run_perdure(
      {"serve", heap.string(), "-p", "0", "--raft", addresses[0], "--peers", comma_separated(addresses)});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("holds data already"));
  EXPECT_EQ(ServerProcess(ClusterProcesses::program(), heap).connect().stat("limit_maxbytes"), mib);

  servers.form();
  const std::size_t added = servers.add_place();
  replica::ClientOptions options = servers.client_options();
  options.timeout = std::chrono::seconds(50);
  replica::Cluster(options).add(servers.place(added).address);
  servers.form();
  Client client = servers.connect(added);
  EXPECT_EQ(client.get("key7999"), "v");
  EXPECT_EQ(client.stat("curr_items"), count);
  expect_agreement(servers);
  EXPECT_TRUE(run_perdure({"dump", servers.place(added).heap.string()}).out == items);
}

TEST(ReplicatedServer, FlagsThatCannotWorkAreRefusedBeforeAHeapIsMade) {
  const TempDir folder;
  const std::string address = free_addresses(1).front();
  const auto complaint = [&](std::vector<std::string> flags, bool is_member = true) {
    flags.insert(flags.begin(), {"serve", (folder / "heap").string(), "-p", "0"});
    if (is_member) flags.insert(flags.end(), {"--raft", address, "--peers", address});
    const ProcessResult result = run_perdure(flags);
    EXPECT_EQ(result.status, 2);
    return result.err;
  };
  EXPECT_THAT(complaint({"-I", "4m"}), HasSubstr("-I can be up to 3 MiB"));
  EXPECT_THAT(complaint({"--durability", "epoch"}), HasSubstr("cannot work with --raft"));
  EXPECT_THAT(complaint({"--reads", "fresh"}), HasSubstr("stale"));
  EXPECT_THAT(complaint({"--timeout", "soon"}), HasSubstr("timeout"));
  EXPECT_THAT(complaint({"--reads", "stale"}, false), HasSubstr("for a server with --raft"));
  EXPECT_THAT(complaint({"--raft", address}, false), HasSubstr("--peers"));
  EXPECT_FALSE(std::filesystem::exists(folder / "heap"));
  EXPECT_THAT(complaint({"-m", "1g", "--options", "max_size=256MiB"}), HasSubstr("too much for a heap"));
}

}  // namespace
}  // namespace perdure::testing
