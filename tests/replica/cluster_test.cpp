#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <future>
#include <thread>

#include "base/threads.hpp"
#include "replica/journals.hpp"
#include "replica/local_cluster.hpp"
#include "support/addresses.hpp"
#include "support/errors.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {
namespace {

using replica::Client;
using replica::Role;
using ::testing::HasSubstr;

Client client_of(const LocalCluster& cluster, std::string_view options = {}) {
  replica::ClientOptions chosen = cluster.client_options();
  chosen.set(options);
  return {"journals", chosen};
}

/// Enough to have a log of 64 KiB trimmed several times.
void write_much(Client& client) {
  for (int count = 0; count < 100; ++count) {
    client.update(std::string(1, static_cast<char>('A' + count % 26)) + "+" + std::string(4000, 'x'));
  }
}

/// Appends to one journal until it is told to stop, and checks that each update counts once.
class SteadyWriter {
 public:
  explicit SteadyWriter(const LocalCluster& cluster)
      : written_(std::async(std::launch::async, [this, client = client_of(cluster)]() mutable {
          while (!is_stopping_) {
            const std::string reply = client.update("w+.");
            EXPECT_EQ(reply, std::to_string(++count_));
          }
        })) {}
  SteadyWriter(const SteadyWriter&) = delete;
  SteadyWriter& operator=(const SteadyWriter&) = delete;
  ~SteadyWriter() { is_stopping_ = true; }

  [[nodiscard]] bool goes_on() const {
    const std::size_t before = count_;
    return eventually([&] { return count_ > before + 3; });
  }
  std::size_t finish() {
    is_stopping_ = true;
    written_.get();
    return count_;
  }

 private:
  std::atomic<bool> is_stopping_ = false;
  std::atomic<std::size_t> count_ = 0;
  std::future<void> written_;
};

TEST(Cluster, MembersRunTheSameUpdatesAndKeepThemOverARestart) {
  LocalCluster cluster(3, make_service<Journals>);
  Client client = client_of(cluster);
  EXPECT_EQ(client.update("a+one"), "3");
  EXPECT_EQ(client.update("a+two"), "6");
  EXPECT_EQ(client.read("a"), "onetwo");
  EXPECT_TRUE(cluster.agrees());
  const replica::MemberId id = cluster.status(0).id;
  for (std::size_t place = 0; place < 3; ++place) cluster.stop(place);
  EXPECT_EQ(Heap::open(cluster.path(0), "readonly").root<Map>("default").get("a"), "onetwo");
  for (std::size_t place = 0; place < 3; ++place) cluster.start(place);
  EXPECT_EQ(client.update("a+!"), "7");
  EXPECT_EQ(cluster.status(0).id, id);
}

TEST(Cluster, PipelinedRequestsKeepTheirOrder) {
  LocalCluster cluster(3, make_service<Journals>, "election_timeout=1s");
  Client client = client_of(cluster);
  constexpr std::size_t count = 10'000;
  const auto key_of = [](std::size_t number) { return std::string(1, static_cast<char>('0' + number % 64)); };
  for (std::size_t number = 0; number < count; ++number) {
    client.send_update(key_of(number) + "+.");
    client.send_read(key_of(number));
  }
  EXPECT_THAT([&] { client.read("a"); }, fails_with(ErrorCode::misuse, "first receive"));
  for (std::size_t number = 0; number < count; ++number) {
    ASSERT_EQ(client.receive(), std::to_string(number / 64 + 1));
    ASSERT_GE(client.receive().size(), number / 64 + 1);
  }
  EXPECT_THAT([&] { client.receive(); }, fails_with(ErrorCode::misuse, "no request"));
  EXPECT_LT(cluster.status(cluster.leader()).entries_run, count / 10);
}

TEST(Cluster, AsyncClientCallsBackInOrderAcrossAChangeOfLeader) {
  LocalCluster cluster(3, make_service<Journals>);
  std::atomic<std::size_t> answered = 0;
  replica::AsyncClient client("journals", cluster.client_options());
  for (std::size_t count = 1; count <= 3000; ++count) {
    client.update("a+.", [&, count](std::string_view reply, const Error* failure) {
      EXPECT_EQ(failure == nullptr ? reply : failure->what(), std::to_string(count));
      EXPECT_EQ(++answered, count);
    });
    if (count == 1000) cluster.stop(cluster.leader());
  }
  EXPECT_TRUE(eventually([&] { return answered == 3000; }));
}

TEST(Cluster, RefusalsAndLimitsReachTheClient) {
  // A member that is busy with these messages for longer than the timeout counts as gone.
  LocalCluster cluster(3, make_service<Journals>,
                       thread_sanitizer_is_active() ? "election_timeout=4s" : "election_timeout=500ms");
  Client client = client_of(cluster);
  EXPECT_THAT([&] { client.update("a?"); }, fails_with(ErrorCode::invalid_argument, "no questions, please"));
  std::string largest = "a+" + std::string(replica::max_request_bytes - 2, 'x');
  EXPECT_EQ(client.update(largest), std::to_string(largest.size() - 2));
  largest += 'x';
  EXPECT_THAT([&] { client.update(largest); },
              fails_with(ErrorCode::invalid_argument, "at most 4194304 bytes"));
  // Together these replies are far more than a member holds for one connection.
  for (int count = 0; count < 24; ++count) client.send_read("a");
  for (int count = 0; count < 24; ++count) ASSERT_EQ(client.receive().size(), largest.size() - 3);
  EXPECT_TRUE(cluster.agrees());
}

TEST(Cluster, WithoutAQuorumRequestsFailAndOnlyStaleReadsWork) {
  LocalCluster cluster(3, make_service<Journals>);
  client_of(cluster).update("a+kept");
  ASSERT_TRUE(cluster.agrees());
  const std::size_t leader = cluster.leader();
  cluster.stop((leader + 1) % 3);
  cluster.stop((leader + 2) % 3);
  Client client = client_of(cluster, "timeout=500ms");
  EXPECT_THAT([&] { client.read("a"); }, fails_with(ErrorCode::unavailable, "no answer within 500 ms"));
  EXPECT_THAT([&] { client.update("b+x"); }, fails_with(ErrorCode::unavailable, "may still take effect"));
  EXPECT_EQ(client_of(cluster, "reads=stale").read("a"), "kept");
  cluster.start((leader + 1) % 3);
  EXPECT_TRUE(eventually([&] {
    try {
      return client.read("a") == "kept" && !client.update("c+x").empty();
    } catch (const Error&) {
      return false;
    }
  }));
}

TEST(Cluster, AMemberThatTheLogHasLeftBehindCopiesTheHeapUnderLoad) {
  LocalCluster cluster(3, make_service<Journals>, "log_size=64KiB");
  Client client = client_of(cluster);
  ASSERT_TRUE(cluster.has_voters(3));
  cluster.stop(2);
  write_much(client);
  ASSERT_TRUE(eventually([&] { return cluster.status(0).snapshot > 50 && cluster.status(1).snapshot > 50; }));
  SteadyWriter writer(cluster);
  cluster.start(2);
  EXPECT_TRUE(eventually([&] { return cluster.status(2).copies != 0 && cluster.status(2).snapshot > 50; }));
  // From here on nothing commits without it.
  cluster.stop(0);
  EXPECT_TRUE(writer.goes_on());
  const std::size_t written = writer.finish();
  EXPECT_EQ(client.read("w").size(), written);
  cluster.start(0);
  EXPECT_TRUE(cluster.agrees());
}

TEST(Cluster, TheLogIsTrimmedAndARestartRunsNothingTwice) {
  LocalCluster cluster(1, make_service<Journals>, "log_size=64KiB");
  Client client = client_of(cluster);
  for (int round = 0; round < 8; ++round) write_much(client);
  cluster.stop(0);
  std::uintmax_t log_bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(cluster.path(0) / "raft"))
    log_bytes += file.file_size();
  EXPECT_LT(log_bytes, 800 * 4000 / 2);
  cluster.start(0);
  EXPECT_EQ(client.read("A").size(), 8 * 4 * 4000U);
  EXPECT_LT(cluster.status(0).requests_run, 4U);
}

TEST(Cluster, AWipedMemberComesBackWithANewId) {
  LocalCluster cluster(3, make_service<Journals>);
  client_of(cluster).update("a+kept");
  ASSERT_TRUE(cluster.has_voters(3));
  const replica::MemberId old = cluster.status(1).id;
  cluster.wipe(1);
  cluster.start(1);
  EXPECT_NE(cluster.status(1).id, old);
  ASSERT_TRUE(cluster.has_voters(3));
  EXPECT_EQ(cluster.status(1).copies, 1U);
  EXPECT_TRUE(cluster.agrees());
}

TEST(Cluster, WipedMembersDoNotFoundAnEmptyClusterWhileOneIsAway) {
  LocalCluster cluster(3, make_service<Journals>);
  client_of(cluster).update("a+kept");
  cluster.stop(0);
  for (const std::size_t place : {1, 2}) cluster.wipe(place);
  for (const std::size_t place : {1, 2}) cluster.start(place);
  EXPECT_THAT([&] { client_of(cluster, "timeout=1s").read("a"); }, fails_with(ErrorCode::unavailable, ""));
  EXPECT_EQ(cluster.status(1).role, Role::waiting);
  EXPECT_EQ(cluster.status(2).cluster, "");
}

TEST(Cluster, GrowsShrinksAndHandsOverWhileAClientWrites) {
  LocalCluster cluster(1, make_service<Journals>, "log_size=64KiB");
  const std::size_t second = cluster.make_room();
  const std::size_t third = cluster.make_room();
  SteadyWriter writer(cluster);
  cluster.start(second);
  EXPECT_TRUE(eventually([&] { return cluster.log().find("has no seat for") != std::string::npos; }));
  cluster.admin().add(cluster.address(second));
  cluster.admin().add(cluster.address(third));
  cluster.start(third);
  ASSERT_TRUE(cluster.has_voters(3));
  EXPECT_THAT([&] { cluster.admin().add(cluster.address(third)); },
              fails_with(ErrorCode::already_exists, "already"));
  EXPECT_THAT([&] { cluster.admin().remove("0123456789abcdef"); },
              fails_with(ErrorCode::not_found, "no member"));

  EXPECT_EQ(cluster.admin().transfer(cluster.address(third)).id, cluster.status(third).id);
  EXPECT_TRUE(writer.goes_on());
  cluster.admin().remove(cluster.address(third));
  ASSERT_TRUE(cluster.has_voters(2));
  // It stops by itself, and with that its port closes.
  replica::ClientOptions alone = cluster.client_options();
  alone.members = {cluster.address(third)};
  EXPECT_TRUE(eventually([&] {
    return ::testing::Value([&] { return replica::Cluster(alone).status(); }, ::testing::Throws<Error>());
  }));
  EXPECT_THAT([&] { cluster.stop(third); }, fails_with(ErrorCode::denied, "has been removed"));
  EXPECT_TRUE(writer.goes_on());
  writer.finish();
  EXPECT_TRUE(cluster.agrees());
}

TEST(Cluster, ARemovalThatWouldLeaveNoMajorityIsRefused) {
  LocalCluster cluster(3, make_service<Journals>);
  ASSERT_TRUE(cluster.has_voters(3));
  cluster.stop(2);
  EXPECT_THAT([&] { cluster.admin().remove(cluster.address(1)); },
              fails_with(ErrorCode::misuse, "no majority"));
  EXPECT_THAT([&] { return cluster.admin().transfer(cluster.address(2)); },
              fails_with(ErrorCode::misuse, "cannot lead"));
  cluster.admin().remove(cluster.address(2));
  EXPECT_TRUE(cluster.has_voters(2));
}

TEST(Cluster, AMemberKeepsItsIdAtANewAddress) {
  LocalCluster cluster(3, make_service<Journals>);
  ASSERT_TRUE(cluster.has_voters(3));
  const replica::MemberId id = cluster.status(2).id;
  cluster.stop(2);
  replica::MemberOptions moved = cluster.member_options(2);
  moved.address = free_addresses(1).front();
  cluster.start(2, moved);
  EXPECT_EQ(cluster.status(2).id, id);
  ASSERT_TRUE(cluster.has_voters(3));
  cluster.stop(0);
  EXPECT_EQ(client_of(cluster).update("a+x"), "1");
}

TEST(Cluster, ACopyOfARunningMembersDirectoryIsRefused) {
  LocalCluster cluster(1, make_service<Journals>);
  client_of(cluster).update("a+x");
  const std::size_t twin = cluster.make_room();
  cluster.stop(0);
  std::filesystem::copy(cluster.path(0), cluster.path(twin), std::filesystem::copy_options::recursive);
  cluster.start(0);
  replica::MemberOptions options = cluster.member_options(twin);
  options.set("election_timeout=30s");
  EXPECT_THAT([&] { cluster.start(twin, options); },
              fails_with(ErrorCode::already_exists, "is a copy of member"));
}

TEST(Cluster, AHeapWithDataFoundsAClusterOnlyAlone) {
  LocalCluster cluster(0, make_service<Journals>);
  const std::size_t first = cluster.make_room();
  const std::size_t second = cluster.make_room();
  Heap::open(cluster.path(first)).root<Map>("default").put("a", "old");
  replica::MemberOptions options = cluster.member_options(first);
  options.peers = {cluster.address(first), cluster.address(second)};
  EXPECT_THAT([&] { cluster.start(first, options); },
              fails_with(ErrorCode::invalid_argument, "holds data already"));
  EXPECT_EQ(Heap::open(cluster.path(first)).roots().size(), 1U);

  options.peers = {cluster.address(first)};
  cluster.start(first, options);
  options.address = cluster.address(second);
  cluster.start(second, options);
  cluster.admin().add(cluster.address(second));
  ASSERT_TRUE(cluster.has_voters(2));
  EXPECT_TRUE(cluster.agrees());
  cluster.stop(second);
  EXPECT_EQ(Heap::open(cluster.path(second), "readonly").root<Map>("default").get("a"), "old");
  EXPECT_THAT([&] { Heap::open(cluster.path(second)); },
              fails_with(ErrorCode::misuse, "belongs to a cluster's member"));
}

TEST(Cluster, AMemberOfAnotherClusterIsRefused) {
  LocalCluster ours(3, make_service<Journals>);
  LocalCluster theirs(1, make_service<Journals>);
  Client client = client_of(ours);
  client.update("a+ours");
  client_of(theirs).update("a+theirs");
  ASSERT_TRUE(ours.has_voters(3));
  ours.stop(2);
  theirs.stop(0);
  replica::MemberOptions options = theirs.member_options(0);
  options.address = ours.address(2);
  theirs.start(0, options);
  EXPECT_TRUE(eventually([&] { return ours.log().find("refused: it is in cluster") != std::string::npos; }));
  // It leads a cluster of its own there, but this client knows which one it means.
  ours.stop(0);
  ours.start(0);
  EXPECT_EQ(client.update("a+!"), "5");
  EXPECT_EQ(client_of(theirs).read("a"), "theirs");
}

TEST(Cluster, ClientsNeedTheSecretAndTheServicesName) {
  const TempDir directory;
  std::ofstream(directory / "secret") << "correct horse battery staple\r\n";
  const std::string with_secret = "secret_file=" + (directory / "secret").string();
  LocalCluster cluster(3, make_service<Journals>, with_secret);
  EXPECT_EQ(client_of(cluster, with_secret).update("a+x"), "1");
  EXPECT_THAT([&] { client_of(cluster).read("a"); }, fails_with(ErrorCode::denied, "the same secret"));
  replica::ClientOptions options = cluster.client_options();
  options.secret = "correct horse battery stable";
  EXPECT_THAT([&] { return replica::Cluster(options).status(); },
              fails_with(ErrorCode::denied, "the same secret"));
  options.set(with_secret);
  EXPECT_THAT([&] { Client("map", options).read("a"); },
              fails_with(ErrorCode::denied, "its service is 'journals'"));
}

TEST(Cluster, BadOptionsAreRefusedBeforeAnythingIsMade) {
  LocalCluster cluster(0, make_service<Journals>);
  const std::size_t place = cluster.make_room();
  const auto expect_refusal = [&](std::string_view text, const std::string& cause) {
    replica::MemberOptions options = cluster.member_options(place);
    options.peers = {cluster.address(place)};
    EXPECT_THAT(
        [&] {
          options.set(text);
          cluster.start(place, options);
        },
        fails_with(ErrorCode::invalid_argument, cause));
    EXPECT_FALSE(std::filesystem::exists(cluster.path(place)));
  };
  expect_refusal("listen=0.0.0.0:20000", "needs a secret");
  expect_refusal("listen=localhost", "HOST:PORT");
  expect_refusal("election_timeout=1ms", "from 20ms");
  expect_refusal("engine=redo", "engine=checkpoint");
  expect_refusal("workers=65", "from 0 to 64");
  expect_refusal("secret_file=/dev/null", "16 to 1,024 bytes");
  expect_refusal("secret_file=/dev/zero", "16 to 1,024 bytes");
  expect_refusal("log_bytes=1", "log_size");
  EXPECT_THAT(replica::parse_addresses(" 7001, :7002,[::1]:7003,"),
              ::testing::ElementsAre("127.0.0.1:7001", "127.0.0.1:7002", "[::1]:7003"));
  EXPECT_THAT([] { replica::parse_addresses("7001,127.0.0.1:7001"); },
              fails_with(ErrorCode::invalid_argument, "twice"));
}

TEST(Cluster, AMemberThatHasLostPartOfItsDirectoryDoesNotStart) {
  LocalCluster cluster(1, make_service<Journals>, "log_size=64KiB");
  Client client = client_of(cluster);
  client.update("a+x");
  cluster.stop(0);
  const TempDir aside;
  std::filesystem::copy(cluster.path(0), aside / "old");
  cluster.start(0);
  write_much(client);
  ASSERT_TRUE(eventually([&] { return cluster.status(0).snapshot > 50; }));
  cluster.stop(0);

  std::filesystem::rename(cluster.path(0) / "raft", aside / "raft");
  EXPECT_THAT([&] { cluster.start(0); }, fails_with(ErrorCode::damaged, "has forgotten its votes"));
  cluster.wipe(0);
  std::filesystem::copy(aside / "old", cluster.path(0));
  std::filesystem::copy(aside / "raft", cluster.path(0) / "raft");
  EXPECT_THAT([&] { cluster.start(0); }, fails_with(ErrorCode::damaged, "but the heap has only"));
  std::filesystem::resize_file(cluster.path(0) / "raft/log.anchor", 100);
  EXPECT_THAT([&] { cluster.start(0); }, fails_with(ErrorCode::damaged, "Move this member's directory away"));
  std::filesystem::remove(cluster.path(0) / "member");
  EXPECT_THAT([&] { cluster.start(0); }, fails_with(ErrorCode::damaged, "'member' is missing"));
}

TEST(Cluster, AFailureInAHandlerStopsTheMemberAndLeavesNoHalfOfTheUpdate) {
  bool is_fragile = true;
  LocalCluster cluster(1, [&] {
    auto service = std::make_unique<Journals>();
    service->is_fragile = is_fragile;
    return service;
  });
  Client client = client_of(cluster);
  client.update("a+sound");
  cluster.stop(0);
  std::promise<void> stopped;
  replica::MemberOptions options = cluster.member_options(0);
  options.on_stop = [&] { stopped.set_value(); };
  cluster.start(0, options);
  std::future<std::string> reply = std::async(std::launch::async, [&] { return client.update("a!half"); });
  stopped.get_future().wait();
  EXPECT_THAT([&] { cluster.stop(0); }, fails_with(ErrorCode::io, "the service has broken"));
  EXPECT_EQ(Heap::open(cluster.path(0), "readonly").root<Map>("default").get("a"), "sound");
  is_fragile = false;
  cluster.start(0);
  EXPECT_EQ(reply.get(), "9");
}

TEST(Cluster, AClientOutlivesItsSession) {
  LocalCluster cluster(1, make_service<Journals>, "session_lifetime=1s");
  Client client = client_of(cluster);
  EXPECT_EQ(client.update("a+x"), "1");
  std::this_thread::sleep_for(std::chrono::milliseconds(1100));
  EXPECT_EQ(client.update("a+x"), "2");
}

/// Claims that appending to one text commutes.
class CarelessJournals : public Journals {
 public:
  [[nodiscard]] replica::Commuting commuting() const override { return replica::Commuting::by_predicate; }
  [[nodiscard]] bool commutes(std::string_view /*earlier*/, std::string_view /*later*/) const override {
    return true;
  }
};

void append_in_bursts(const LocalCluster& cluster) {
  Client client = client_of(cluster);
  for (int count = 0; count < 200; ++count)
    client.send_update(std::string(1, "abc"[count % 3]) + "+" + std::to_string(count));
  while (client.pending() != 0) client.receive();
}

TEST(Cluster, DebugModeFindsAWrongClaimOfCommuting) {
  LocalCluster cluster(3, make_service<CarelessJournals>, "debug,workers=1");
  append_in_bursts(cluster);
  EXPECT_TRUE(eventually([&] { return cluster.log().find("DIVERGED") != std::string::npos; }));
  EXPECT_FALSE(cluster.agrees());
}

TEST(Cluster, DebugModePassesARightOne) {
  LocalCluster cluster(3, make_service<Journals>, "debug,workers=3");
  append_in_bursts(cluster);
  EXPECT_TRUE(cluster.agrees());
  EXPECT_GT(cluster.status(0).requests_run_concurrently, 100U);
  EXPECT_THAT(cluster.log(), ::testing::Not(HasSubstr("DIVERGED")));
}

}  // namespace
}  // namespace perdure::testing
