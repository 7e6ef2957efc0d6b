// Members that come back with a log or a heap that the others have left behind.

#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "base/bytes.hpp"
#include "base/format.hpp"
#include "cluster/lagging.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

using namespace std::chrono_literals;

/// An isolated leader takes requests for one election timeout, which must be long enough to send it some.
TrialSetup slow_elections() { return {.spares = 1, .election_timeout = 160ms, .long_run_seeds = 4}; }

struct Comeback {
  bool is_restarted = false;
  /// The others trim their logs first, so a snapshot replaces its own.
  bool is_outrun = false;
};

std::vector<Comeback> comebacks() {
  std::vector<Comeback> all = {{}, {.is_restarted = true}, {.is_outrun = true}};
  if (is_long_run()) all.push_back({.is_restarted = true, .is_outrun = true});
  return all;
}

/// Lets the others overwrite what an isolated leader has not committed, and brings it back.
void depose_and_bring_back(Trial& trial, std::size_t deposed, Comeback comeback) {
  // So that no successor gets what the proxy holds back.
  trial.isolate({deposed}, Link::reset);
  write_bulk(trial, 3, 16, 3);
  if (comeback.is_restarted) trial.kill(deposed);
  if (comeback.is_outrun) {
    trial.pause(deposed);
    outrun_the_logs(trial);
  }
  trial.heal();
}

/// Reaches only this member for as long as it believes that it leads.
replica::ClientOptions hasty_options(const Trial& trial, std::size_t member) {
  return {.members = {trial.address(member)}, .secret = {}, .timeout = trial.setup().election_timeout / 4};
}

bool log_holds(Trial& trial, std::size_t member, const std::string& text) {
  return run_process({"grep", "-rqF", text, trial.processes().place(member).heap / "raft"}).status == 0;
}

TEST(DeposedLeader, DropsTheUpdatesThatItNeverCommitted) {
  Trial::run(slow_elections(), [](Trial& trial) {
    outrun_the_logs(trial);
    for (const Comeback comeback : comebacks()) {
      trial.wait_for("an isolated leader to log updates in vain", [&] {
        const std::size_t leader = trial.settle();
        const std::string key = "doomed" + trial.history().new_value() + ".";
        RecordingClient client(trial.history(), hasty_options(trial, leader));
        // A session needs a majority too.
        if (!client.run({MapRequest::Verb::erase, "other" + trial.history().new_value()})) return false;
        trial.isolate({leader}, Link::silent);
        std::vector<MapRequest> puts(8);
        for (MapRequest& put : puts) put = {MapRequest::Verb::put, key, trial.history().new_value(1000)};
        std::ignore = client.run_all(puts);
        if (!log_holds(trial, leader, key)) return false;
        depose_and_bring_back(trial, leader, comeback);
        trial.settle();
        return RecordingClient(trial.history(), trial.client_options()).run({MapRequest::Verb::get, key}) ==
               no_value;
      });
    }
    trial.finish();
  });
}

/// Has an isolated leader begin to add the spare, or to remove a follower. False if it was too late for that,
/// and the cluster is then as before.
bool leave_change_uncommitted(Trial& trial, std::size_t leader, std::size_t subject) {
  const bool is_addition = !trial.members.contains(subject);
  const std::optional<replica::Answer> before = trial.ask(leader);
  if (!before) return false;
  trial.isolate({leader}, Link::silent);
  // The others must not get the request, should the leader send its caller on.
  const std::vector<std::size_t> others = trial.members_but(leader);
  trial.set_links(others, others, Link::reset);
  if (trial.leader() != leader) return false;
  try {
    const replica::Cluster cluster(hasty_options(trial, leader));
    is_addition ? cluster.add(trial.address(subject)) : cluster.remove(trial.address(subject));
    throw std::runtime_error("a change of members was acknowledged with no majority");
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable && error.code() != ErrorCode::misuse) throw;
  }
  std::optional<replica::Answer> after;
  trial.wait_for("the leader to step down",
                 [&] { return (after = trial.ask(leader)) && after->status.role != replica::Role::leader; });
  trial.set_links(others, others, Link::open);
  return after->seats != before->seats;
}

TEST(DeposedLeader, UndoesAChangeOfMembersThatItNeverCommitted) {
  Trial::run(slow_elections(), [](Trial& trial) {
    for (const Comeback comeback : comebacks()) {
      // The members that it must go back to are then only in a snapshot.
      outrun_the_logs(trial);
      std::size_t leader = 0;
      trial.wait_for("an isolated leader to begin a change", [&] {
        leader = trial.settle();
        return leave_change_uncommitted(trial, leader,
                                        trial.dice().one_in(2) ? 3 : trial.members_but(leader).front());
      });
      depose_and_bring_back(trial, leader, comeback);
      trial.settle();
      // It must not still be waiting for the lost change.
      trial.make_leader(leader);
      const std::size_t wiped = trial.members_but(leader).front();
      trial.wipe(wiped);
      trial.settle();
    }
    trial.finish();
  });
}

TEST(CatchingUp, SurvivesAKillAtAnyPointOfACopy) {
  Trial::run({.long_run_seeds = 4}, [](Trial& trial) {
    trial.start_traffic();
    for (int round = 0; round < (is_long_run() ? 12 : 2); ++round) {
      const std::size_t leader = trial.settle();
      const std::size_t member = trial.dice().shuffled(trial.members_but(leader)).front();
      stall_in_a_copy(trial, member, round % 2 == 1);
      trial.kill(round % 3 == 1 ? leader : member);
      // Later and later kills meet the snapshot's arrival, the copy, and the swap of the heaps.
      for (auto life = 10ms; life < 150ms; life += is_long_run() ? life / 4 : life) {
        trial.heal();
        std::this_thread::sleep_for(life + std::chrono::microseconds(trial.dice().below(10'000)));
        trial.kill(member);
      }
    }
    trial.finish();
  });
}

/// A new leader that cannot reach a member assumes that it has nothing, and starts from its own oldest entry.
void bring_back_a_member_that_has_trimmed_more(Trial& trial) {
  trial.own_log_bytes[0] = 16 * kib;
  trial.terminate(0);
  trial.settle();
  write_bulk(trial, 4, 16 * kib, 4);
  trial.make_leader(0);
  trial.wait_for("a snapshot", [&] {
    const std::optional<replica::Answer> answer = trial.ask(0);
    return answer && answer->status.snapshot != 0;
  });
  trial.kill(0);
  write_bulk(trial, 20, 16, 4);
  // Long enough for some heartbeats to fail.
  std::this_thread::sleep_for(2 * trial.setup().election_timeout);
  trial.settle();
  trial.make_leader(0);
  trial.finish();
}

TEST(CatchingUp, WorksFromALeaderThatHasNoSnapshot) {
  Trial::run({.log_bytes = mib, .long_run_seeds = 4}, bring_back_a_member_that_has_trimmed_more);
}

TEST(CatchingUp, WorksFromALeaderWhoseSnapshotIsOlder) {
  Trial::run({.log_bytes = 256 * kib, .long_run_seeds = 4}, [](Trial& trial) {
    outrun_the_logs(trial);
    bring_back_a_member_that_has_trimmed_more(trial);
  });
}

std::uint64_t peak_memory_bytes(Trial& trial, std::size_t member) {
  std::ifstream status(format_text("/proc/{}/status", trial.processes().process(member).id()));
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> word) return std::stoull(word) * kib;
  }
  throw std::runtime_error("the kernel does not tell a member's peak memory");
}

TEST(CatchingUp, APausedFollowerCostsTheOthersBoundedMemory) {
  if (PERDURE_IS_SANITIZED) GTEST_SKIP() << "a sanitizer keeps freed memory";
  Trial::run({.election_timeout = 250ms, .log_bytes = 2 * mib, .long_run_seeds = 1}, [](Trial& trial) {
    const std::size_t paused = trial.members_but(trial.settle()).front();
    trial.pause(paused);
    write_bulk(trial, is_long_run() ? 1024 : 128, mib, 4);
    for (const std::size_t member : trial.members_but(paused)) {
      EXPECT_LT(peak_memory_bytes(trial, member), 100 * mib) << "member " << member;
    }
    trial.finish();
    EXPECT_GT(trial.copies(), 0U);
  });
}

}  // namespace
}  // namespace perdure::testing
