// Members on real file systems of their own, which lose power, fill up and fail.

#include <gmock/gmock.h>

#include <array>
#include <fstream>

#include "base/bytes.hpp"
#include "base/format.hpp"
#include "cluster/lagging.hpp"
#include "support/long_run.hpp"
#include "support/loop_disk.hpp"

namespace perdure::testing {
namespace {

class MembersOnDisks : public ::testing::Test {
 protected:
  void create_disks(std::size_t count, std::uint64_t size_bytes) {
    for (std::size_t member = 0; member < count; ++member) {
      if (const auto obstacle = disks_.at(member).create(size_bytes)) GTEST_SKIP() << *obstacle;
      setup_.heaps.push_back(disks_[member] / "heap");
    }
  }

  /// Leaves the members down.
  void cut_all_power(Trial& trial) {
    trial.note_fault("cut all power");
    const std::string canary = "canary" + trial.history().new_value();
    for (const LoopDisk& disk : disks_) std::ofstream(disk / canary) << "never synced";
    // The signals go first, because a stopped file system may claim anything. A killed process flushes
    // nothing, and the disks do not wait for its end.
    trial.kill_all([&] {
      for (LoopDisk& disk : disks_) disk.cut_power();
    });
    for (LoopDisk& disk : disks_) {
      disk.remount();
      canaries_lost_ +=
          !std::filesystem::exists(disk / canary) || std::filesystem::is_empty(disk / canary) ? 1 : 0;
    }
  }

  std::array<LoopDisk, 3> disks_;
  TrialSetup setup_{.long_run_seeds = 4};
  int canaries_lost_ = 0;
};

class PowerCut : public MembersOnDisks {
 protected:
  void SetUp() override { create_disks(disks_.size(), 256 * mib); }
};

TEST_F(PowerCut, OfAllMembersAtOnceLosesNoAcknowledgedWrite) {
  Trial::run(setup_, [&](Trial& trial) {
    trial.start_traffic();
    for (int round = 0; round < (is_long_run() ? 20 : 4); ++round) {
      trial.wait_for_updates(10 + trial.dice().below(60));
      if (round % 4 == 1) outrun_the_logs(trial);
      if (round % 4 == 2) {
        trial.settle();
        stall_in_a_copy(trial, trial.dice().below(3), trial.dice().one_in(2));
      }
      if (round % 4 == 3) {
        // The last writes are then on two disks, and one of those stays down for a while.
        const std::size_t leader = trial.settle();
        trial.isolate({trial.members_but(leader).front()}, Link::silent);
        trial.wait_for_updates(10);
        cut_all_power(trial);
        trial.proxy().heal();
        for (const std::size_t member : trial.members_but(leader)) trial.start(member);
        trial.wait_for_updates(10);
      }
      cut_all_power(trial);
      trial.heal();
    }
    trial.finish();
  });
  EXPECT_GT(canaries_lost_, 0) << "the cuts lost no unsynced data, and so prove nothing";
}

TEST_F(PowerCut, LosesWritesIfTheMembersDoNotSync) {
  setup_.log_bytes = 16 * mib;
  Trial::run(setup_, [&](Trial& trial) {
    // Another program may sync all file systems just before a cut.
    for (int attempt = 0; attempt < 10; ++attempt) {
      for (const std::size_t member : trial.members) trial.terminate(member);
      for (LoopDisk& disk : disks_) disk.remount();
      trial.environment = {"LD_PRELOAD=" PERDURE_NO_SYNC};
      trial.heal();
      trial.environment.clear();
      trial.start_traffic();
      trial.wait_for_updates(50);
      trial.stop_traffic();
      cut_all_power(trial);
      const ProcessResult verdict = trial.judge();
      if (verdict.status == 1) return;
      ASSERT_EQ(verdict.status, 0) << verdict;
    }
    ADD_FAILURE() << "the check never noticed";
  });
}

class OneBadDisk : public MembersOnDisks {
 protected:
  void SetUp() override { create_disks(1, 64 * mib); }

  /// Breaks the first member's disk, once while it leads and once while it follows.
  void expect_stop_and_return(const std::function<void()>& spoil, const std::string& complaint,
                              const std::function<void()>& mend) {
    Trial::run(setup_, [&](Trial& trial) {
      trial.start_traffic();
      for (const std::size_t leader : {0, 1}) {
        trial.make_leader(leader);
        trial.wait_for_updates(10 + trial.dice().below(40));
        trial.note_fault("spoil the disk of 0");
        trial.release(0);
        spoil();
        trial.wait_for("the member to stop", [&] {
          write_bulk(trial, 4, 64 * kib, 64);
          return !trial.processes().is_running(0);
        });
        const ProcessResult result = trial.processes().wait_for_exit(0);
        ASSERT_EQ(result.status, 2) << result;
        const std::string last_line = result.err.substr(result.err.rfind('\n', result.err.size() - 2) + 1);
        EXPECT_THAT(last_line, ::testing::HasSubstr(setup_.heaps[0].string()));
        EXPECT_THAT(last_line, ::testing::ContainsRegex(complaint));
        trial.wait_for_updates(20);
        mend();
        trial.settle();
      }
      trial.finish();
    });
  }
};

TEST_F(OneBadDisk, AFullOneStopsItsMemberUntilThereIsRoom) {
  expect_stop_and_return([&] { disks_[0].fill(0); }, "disk is full|[Nn]o space",
                         [&] { disks_[0].make_room(); });
}

TEST_F(OneBadDisk, AFailedOneStopsItsMemberUntilItWorksAgain) {
  expect_stop_and_return([&] { disks_[0].cut_power(); }, "Input/output error|[Ii]/[Oo] error",
                         [&] { disks_[0].remount(); });
}

}  // namespace
}  // namespace perdure::testing
