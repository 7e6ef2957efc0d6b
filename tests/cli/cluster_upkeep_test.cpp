// The commands that look after a cluster, and the steps of the runbook in docs/cluster-commands.md.

#ifdef PERDURE_HAS_REPLICA

#include <perdure/replica/member.hpp>

#include "cluster_fixture.hpp"

namespace perdure::testing {
namespace {

using ::testing::_;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

using ClusterUpkeep = ClusterCommandTest;

TEST_F(ClusterUpkeep, StatusListsEachMemberAndAnswersNoWithoutALeader) {
  found(3);
  const auto row = [&](std::size_t index, const std::string& rest) {
    return ContainsRegex("\n" + id(index) + "  " + address(index) + "  " + rest);
  };
  const auto all_answer =
      AllOf(StartsWith("cluster "), HasSubstr(", service map\nID "), HasSubstr(" leader "),
            row(0, "(leader  |follower)  yes +[1-9]"), row(1, "(leader  |follower)  yes"));
  const auto one_is_dead = row(2, "unknown   yes +- +- .*refused");
  expect_soon({"status"}, prints(all_answer));
  members_->kill(2);
  expect_soon({"status"}, prints(AllOf(all_answer, one_is_dead)));
  EXPECT_THAT(listed().at(address(2)).at("problem").get<std::string>(), HasSubstr("refused"));

  members_->kill(1);
  expect_soon({"status"}, FieldsAre(1, one_is_dead, HasSubstr("no leader")));
  expect_soon({"status", "--json"}, FieldsAre(1, Not(HasSubstr("\"leader\"")), _));
  members_->kill(0);
  EXPECT_THAT(cluster({"status"}), is_refused("no member answers"));
}

TEST_F(ClusterUpkeep, StatusSaysThatAFounderIsMissing) {
  members_.emplace(2);
  members_->start(0);
  expect_soon({"status"},
              FieldsAre(1, AllOf(HasSubstr("not yet founded"), HasSubstr(address(0) + "  waiting")),
                        HasSubstr("once all its founders run")));
}

TEST_F(ClusterUpkeep, TextFromTheNetworkIsEscaped) {
  class OddlyNamed final : public replica::Service {
   public:
    [[nodiscard]] std::string_view name() const override { return "a\\b"; }
    void open(Heap& /*heap*/) override {}
    void update(const replica::Request& /*request*/, std::string& /*reply*/) override {}
    void read(const replica::Request& /*request*/, std::string& /*reply*/) override {}
  } service;
  members_.emplace(1);
  replica::MemberOptions options;
  options.address = address(0);
  options.peers = {address(0)};
  const replica::Member member = replica::Member::start(heap_path_, service, options);
  expect_soon({"status"}, prints(HasSubstr(", service a\\\\b\n")));
}

TEST_F(ClusterUpkeep, PutGetAndDelTakeAnyBytesAndStaleReadsNeedNoMajority) {
  found(2);
  EXPECT_THAT(cluster({"put", "key", "--value-file", "-"}, "60s", every_byte()), prints(""));
  EXPECT_THAT(cluster({"get", "--escaped", "\\x6b\\x65y", "--raw"}), prints(every_byte()));
  EXPECT_THAT(cluster({"del", "key"}), prints(""));
  EXPECT_THAT(cluster({"del", "key"}), answers_no());
  EXPECT_THAT(cluster({"get", "key"}), answers_no());
  EXPECT_THAT(cluster({"put", "k", "--value-file", "/dev/zero"}), is_refused("limit of 1 MiB"));
  EXPECT_THAT(cluster({"put", "k", "v"}), prints(""));
  EXPECT_THAT(cluster({"get", "k", "--json"}), prints(HasSubstr("\"value\": \"v\"")));

  expect_soon({"compare"}, succeeds());
  members_->kill(0);
  EXPECT_THAT(cluster({"get", "k", "--stale"}), prints("v\n"));
  EXPECT_THAT(cluster({"get", "k"}, "200ms"), is_refused(""));
  EXPECT_THAT(cluster({"put", "k", "w"}, "200ms"), is_refused(""));
}

TEST_F(ClusterUpkeep, TransferTakesAnIdOrAnAddressOrNeither) {
  const std::size_t first = found(3);
  const auto expect_to_lead = [&](std::size_t heir, const std::string& name) {
    const auto says_so = prints("The leader is member " + id(heir) + " at " + address(heir) + "\n");
    members_->wait_until("the heir to lead", [&](const replica::ClusterStatus& /*status*/) {
      return says_so.Matches(cluster({"transfer", name})) && members_->wait_for_leader() == heir;
    });
  };
  expect_to_lead((first + 1) % 3, address((first + 1) % 3));
  expect_to_lead(first, id(first));
  expect_soon({"transfer", "--json"},
              prints(AllOf(HasSubstr("\"address\""), Not(HasSubstr(address(first))))));

  expect_soon({"transfer", "0123456789abcdef"}, is_refused("no member 0123456789abcdef"));
  members_->kill(first);
  expect_soon({"transfer", address(first)}, is_refused("cannot lead"));
}

TEST_F(ClusterUpkeep, GrowsFromAHeapWithDataAndShrinks) {
  members_.emplace(1, ClusterProcesses::member_command("map", {}));
  ASSERT_THAT(perdure({"put", heap(0), "k", "v"}), prints(""));
  members_->start(0);
  members_->wait_for_leader();

  members_->start(members_->add_place());
  members_->wait_for_log(1, "running the map service");
  EXPECT_THAT(cluster({"add", address(1)}),
              prints(HasSubstr(address(1) + ". It has caught up, and votes\n")));
  EXPECT_EQ(listed().at(address(1)).at("voter"), true);
  expect_soon({"add", address(1)}, is_refused("already"));

  expect_soon({"remove", id(0)}, prints(StartsWith("Removed ")));
  EXPECT_THAT(members_->wait_for_exit(0), FieldsAre(2, "", HasSubstr("removed")));
  EXPECT_THAT(cluster({"get", "k"}), prints("v\n"));
  EXPECT_EQ(listed().size(), 1U);
  expect_soon({"remove", address(1)}, is_refused("no majority"));
}

TEST_F(ClusterUpkeep, AddGivesUpOnAMemberThatLooksForAnotherCluster) {
  found(1);
  const std::size_t stray = members_->add_place();
  members_->place(stray).peers = address(stray) + "," + free_addresses(1).front();
  members_->start(stray);
  members_->wait_for_log(stray, "running the map service");
  members_->wait_until("add to give up", [&](const replica::ClusterStatus& /*status*/) {
    const ProcessResult added = cluster({"add", address(stray)}, "1s");
    cluster({"remove", address(stray)});
    return is_refused("has no vote yet: it has not taken its seat").Matches(added);
  });
}

TEST_F(ClusterUpkeep, ReplacesADeadMachineWithTheCommandThatAddPrints) {
  found(3);
  ASSERT_THAT(cluster({"put", "k", "v"}), prints(""));
  members_->wipe(0);
  expect_soon({"remove", address(0)}, prints("Removed " + address(0) + "\n"));

  const std::size_t heir = members_->add_place();
  const ProcessResult added = cluster({"add", address(heir), "--json"});
  ASSERT_THAT(added,
              FieldsAre(0, HasSubstr("\"voter\": false"), HasSubstr("\n  perdure cluster member HEAP ")));
  const Process member(
      shell_command("exec setpriv --pdeathsig KILL" + added.err.substr(added.err.find('\n') + 1)));
  expect_soon({"status"}, prints(ContainsRegex(address(heir) + "  (leader  |follower)  yes")));
  expect_soon({"compare"}, prints("Compared 3 members: no difference\n"));
}

TEST_F(ClusterUpkeep, AMemberMovesToANewAddressAndKeepsItsId) {
  found(3);
  const std::string moved = id(0);
  ASSERT_EQ(members_->stop(0).status, 0);
  members_->place(0).address = free_addresses(1).front();
  members_->place(0).peers = members_->peers();
  members_->start(0);
  members_->wait_for_all();
  EXPECT_EQ(id(0), moved);
  EXPECT_EQ(listed().size(), 3U);
}

TEST_F(ClusterUpkeep, CompareFindsAMemberThatWasChangedAndWipingMendsIt) {
  found(3);
  ASSERT_THAT(cluster({"put", "k", "v"}), prints(""));
  expect_soon({"compare", "--json"}, prints(HasSubstr("\"same\": true")));
  ASSERT_EQ(members_->stop(0).status, 0);
  expect_soon({"compare"}, FieldsAre(2, _, HasSubstr(address(0) + " was not compared")));

  ASSERT_THAT(perdure({"put", heap(0), "k", "changed", "--options", "member"}), prints(""));
  members_->start(0);
  const auto differs = FieldsAre(1, HasSubstr("diverged at "), HasSubstr("differed from the leader"));
  expect_soon({"compare"}, differs);
  expect_soon({"status"}, differs);
  expect_soon({"compare", "--json"}, FieldsAre(1, HasSubstr("\"same\": false"), _));

  members_->wipe(0);
  members_->start(0);
  members_->wait_for_all();
  // Had the changed member been leading, the others would bear the mark until they restart.
  ASSERT_THAT(cluster({"get", "k"}), prints("v\n"));
  for (std::size_t index = 0; index < 3; ++index) members_->stop(index);
  members_->start_all();
  expect_soon({"compare"}, prints("Compared 3 members: no difference\n"));
}

TEST_F(ClusterUpkeep, ABackupFoundsANewClusterAfterTheLossOfAMajority) {
  found(3);
  ASSERT_THAT(cluster({"put", "k", "v"}), prints(""));
  expect_soon({"compare"}, succeeds());
  EXPECT_THAT(perdure({"backup", heap(0), "while running"}), succeeds());
  EXPECT_THAT(perdure({"verify", "while running"}), succeeds());
  members_->wipe(1);
  members_->wipe(2);

  ASSERT_EQ(members_->stop(0).status, 0);
  ASSERT_THAT(perdure({"backup", heap(0), "rescued"}), succeeds());
  members_->place(0).heap = directory_ / "rescued";
  members_->place(0).peers = address(0);
  members_->start(0);
  members_->wait_for_leader();
  for (const std::size_t index : {1U, 2U}) {
    members_->start(index);
    members_->wait_for_log(index, "running the map service");
    EXPECT_THAT(cluster({"add", address(index)}), prints(HasSubstr("votes")));
  }
  members_->wait_for_all();
  members_->kill(0);
  EXPECT_THAT(cluster({"get", "k"}), prints("v\n"));
}

TEST_F(ClusterUpkeep, MistakesAreNamed) {
  members_.emplace(1);
  for (const std::string name : {"status", "compare", "transfer"}) {
    EXPECT_THAT(perdure({"cluster", name}), is_refused("--peers"));
  }
  EXPECT_THAT(perdure({"cluster", "join"}), is_refused("unknown command 'join'"));
  EXPECT_THAT(perdure({"cluster", "status", "--peers", ""}), is_refused("1 to 15 addresses"));
  EXPECT_THAT(perdure({"cluster", "status", "--peers", "\x1b[2J"}), is_refused("[2J"));
  for (const std::string bad : {"soon", "5", "0", "1,5s"})
    EXPECT_THAT(cluster({"status"}, bad), is_refused("timeout"));
  EXPECT_THAT(cluster({"add"}), is_refused("ADDRESS"));
  EXPECT_THAT(cluster({"add", comma_separated(free_addresses(2))}), is_refused("one address at a time"));
  EXPECT_THAT(cluster({"remove"}), is_refused("MEMBER"));
  EXPECT_THAT(cluster({"transfer", ""}), is_refused("MEMBER is empty"));
  EXPECT_THAT(cluster({"put", "k"}), is_refused("VALUE"));
  EXPECT_THAT(cluster({"get", "k", "--raw", "--json"}), is_refused("not both"));
}

}  // namespace
}  // namespace perdure::testing

#endif
