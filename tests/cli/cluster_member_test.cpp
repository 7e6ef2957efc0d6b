#include "fixture.hpp"

#ifdef PERDURE_HAS_REPLICA

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <perdure/replica/graph.hpp>
#include <perdure/replica/votes.hpp>

#include <fstream>
#include <iostream>

#include "cluster_fixture.hpp"

namespace perdure::testing {
namespace {

using ::testing::_;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::Not;

using ClusterMember = ClusterCommandTest;

TEST_F(ClusterMember, EitherSignalStopsItCleanlyAndItKeepsItsIdAndData) {
  found(1);
  const std::string first_id = id(0);
  for (const int number : {SIGTERM, SIGINT}) {
    ASSERT_THAT(cluster({"put", "signal", std::to_string(number)}), prints(""));
    EXPECT_THAT(members_->stop(0, number), FieldsAre(0, "", HasSubstr("closed " + heap(0))));
    EXPECT_THAT(perdure({"info", heap(0)}), prints(HasSubstr("closed cleanly  yes")));
    members_->start(0);
    EXPECT_THAT(cluster({"get", "signal"}), prints(std::to_string(number) + "\n"));
  }
  EXPECT_EQ(id(0), first_id);
}

TEST_F(ClusterMember, RunsTheServiceThatItIsGiven) {
  ClusterProcesses votes(1, ClusterProcesses::member_command("votes"));
  members_.emplace(1, ClusterProcesses::member_command("graph"));
  votes.start_all();
  members_->start_all();
  EXPECT_TRUE(replica::VotesClient(votes.client_options()).submit(7, "a title"));
  EXPECT_TRUE(replica::GraphClient(members_->client_options()).add_edge(1, 2));
  EXPECT_THAT(cluster({"put", "k", "v"}), is_refused("graph"));
}

TEST_F(ClusterMember, AServerKnowsItsOwnAddressInAnotherSpellingAndAddSaysHowToStartOne) {
  members_.emplace(1, [](const ClusterProcesses::Place& place) {
    return Words{ClusterProcesses::program(), "serve",   place.heap, "--port", "0", "--raft",
                 place.address + " ",         "--peers", place.peers};
  });
  members_->start(0);
  members_->wait_for_log(0, "serving ");
  EXPECT_THAT(cluster({"add", free_addresses(1).front()}),
              FieldsAre(0, _, HasSubstr("\n  perdure serve HEAP --port N --raft ")));
}

TEST_F(ClusterMember, MistakesAreNamedAndCreateNothing) {
  const std::string own = free_addresses(1).front();
  const auto member = [&](Words flags) {
    flags.insert(flags.begin(), {"cluster", "member", "h"});
    return perdure(flags);
  };
  const auto alone = [&](const std::string& flag, const std::string& value) {
    return member({"--raft", own, "--peers", own, flag, value});
  };
  write_file("short", "secret\n");
  EXPECT_THAT(member({"--peers", own}), is_refused("needs --raft"));
  EXPECT_THAT(member({"--raft", own}), is_refused("needs --peers"));
  EXPECT_THAT(member({"--raft", "127.0.0.1:70000", "--peers", own}), is_refused("70000"));
  EXPECT_THAT(member({"--raft", own, "--peers", own + "," + own}), is_refused("twice"));
  EXPECT_THAT(member({"--raft", comma_separated(free_addresses(2)), "--peers", own}),
              is_refused("--raft takes one address"));
  EXPECT_THAT(alone("--service", "queue"), is_refused("map, graph or votes, not 'queue'"));
  EXPECT_THAT(alone("--options", "colour=red"), is_refused("unknown option 'colour'"));
  EXPECT_THAT(alone("--options", "election_timeout=1ms"), is_refused("election_timeout must be"));
  EXPECT_THAT(alone("--secret-file", "absent"), is_refused("absent: cannot open"));
  EXPECT_THAT(alone("--secret-file", "short"), is_refused("16 to 1,024 bytes"));
  EXPECT_FALSE(std::filesystem::exists(heap_path_));
}

TEST_F(ClusterMember, ASecretKeepsOutThoseWhoLackIt) {
  write_file("secret", "sixteen bytes or more\n");
  write_file("from windows", "\xef\xbb\xbfsixteen bytes or more\r\n");
  write_file("wrong", "sixteen other bytes\n");
  members_.emplace(2, ClusterProcesses::member_command("map", {"--secret-file", directory_ / "secret"}));
  members_->start_all();
  EXPECT_THAT(cluster({"put", "k", "v", "--secret-file", "secret"}), prints(""));
  EXPECT_THAT(cluster({"get", "k", "--secret-file", "from windows"}), prints("v\n"));
  expect_soon({"get", "k", "--secret-file", "wrong"}, is_refused("secret"));
  expect_soon({"status"}, is_refused("secret"));
}

TEST_F(ClusterMember, ItsHeapCanBeReadAndCompactedButNotChanged) {
  found(1);
  ASSERT_THAT(cluster({"put", "k", "v"}), prints(""));
  EXPECT_THAT(perdure({"info", heap(0)}), prints(HasSubstr("\nmember          yes")));
  ASSERT_EQ(members_->stop(0).status, 0);

  const auto is_a_members = is_refused("belongs to a cluster's member");
  EXPECT_THAT(perdure({"put", heap(0), "k", "other"}), is_a_members);
  EXPECT_THAT(perdure({"del", heap(0), "k"}), is_a_members);
  EXPECT_THAT(perdure({"load", heap(0)}, "k\tother\n"), is_a_members);
  EXPECT_THAT(perdure({"serve", heap(0), "--port", "0"}), is_a_members);
  EXPECT_THAT(perdure({"compact", heap(0)}), prints(HasSubstr("Compacted")));
  EXPECT_THAT(perdure({"verify", heap(0)}), succeeds());
  EXPECT_THAT(perdure({"dump", heap(0)}), prints("k\tv\n"));
  EXPECT_THAT(perdure({"info", heap(0), "--json"}), prints(HasSubstr("\"member\": true")));
  members_->start(0);
  EXPECT_THAT(cluster({"get", "k"}), prints("v\n"));

  store({});
  EXPECT_THAT(perdure({"info", "h"}), prints(Not(HasSubstr("member"))));
  EXPECT_THAT(perdure({"info", "h", "--json"}), prints(HasSubstr("\"member\": false")));
}

TEST_F(ClusterMember, OutlivesTheThreadThatStartedItButNotTheTest) {
  ASSERT_EQ(::prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  const pid_t test = ::fork();
  if (test == 0) {
    try {
      members_.emplace(1, ClusterProcesses::member_command(), directory_.path());
      std::thread([&] {
        members_->start(0);
        members_->wait_for_leader();
      }).join();
      if (cluster({"put", "k", "v"}).status == 0) {
        write_file("id", std::to_string(members_->process(0).id()));
      }
    } catch (const std::exception& error) {
      std::cerr << error.what();
    }
    std::_Exit(0);
  }
  ::waitpid(test, nullptr, 0);
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
  pid_t orphan = 0;
  ASSERT_TRUE(std::ifstream(directory_ / "id") >> orphan);
  int status = 0;
  ASSERT_EQ(::waitpid(orphan, &status, 0), orphan);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

}  // namespace
}  // namespace perdure::testing

#else

namespace perdure::testing {
namespace {

using ClusterMember = CommandTest;

TEST_F(ClusterMember, SaysThatReplicationIsNotBuiltIn) {
  EXPECT_THAT(perdure({"cluster", "member", "h", "--raft", "1", "--peers", "1"}),
              is_refused("without replication"));
  EXPECT_THAT(perdure({"cluster", "status"}), is_refused("without replication"));
}

}  // namespace
}  // namespace perdure::testing

#endif
