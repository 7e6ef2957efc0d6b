#include "cluster/random_faults.hpp"

#include <gtest/gtest.h>

#include "base/format.hpp"
#include "cluster/seat_change.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

/// Goes on until enough has happened for a pass to mean something.
void endure_random_faults(Trial& trial) {
  constexpr int max_rounds = 300;
  const std::uint64_t scale = is_long_run() ? 3 : 1;
  RandomFaults faults(trial);
  // Or all would trim their logs at the same entries.
  for (const std::size_t member : trial.members)
    trial.own_log_bytes[member] = (16 + trial.dice().below(48)) * kib;
  trial.start_traffic();
  for (int round = 0;
       !faults.has_tried_all() || trial.history().answered < 600 * scale ||
       trial.history().unanswered_updates < scale || trial.elections() < 5 * scale || trial.copies() < scale;
       ++round) {
    ASSERT_LT(round, max_rounds) << "too little has happened";
    faults.run_round();
  }
  trial.finish();
}

TEST(RandomFaults, ThreeMembersStayLinearizable) { Trial::run({.founders = 3}, endure_random_faults); }

TEST(RandomFaults, FiveMembersStayLinearizable) { Trial::run({.founders = 5}, endure_random_faults); }

TEST(RandomFaults, MembersAreAddedWipedAndRemovedMeanwhile) {
  Trial::run({.founders = 3, .spares = 1}, [](Trial& trial) {
    RandomFaults faults(trial);
    const auto change_amid_faults = [&](std::size_t member) {
      SeatChange change(trial, member);
      faults.run_round();
      change.complete();
    };
    const auto choose_member = [&] {
      const std::size_t leader = trial.wait_for_leader();
      return trial.dice().one_in(2) ? leader : trial.dice().shuffled(trial.members_but(leader)).front();
    };
    trial.start_traffic();
    std::size_t outsider = 3;
    const std::uint64_t cycles = is_long_run() ? 4 : 1;
    for (std::uint64_t cycle = 0; cycle < cycles; ++cycle) {
      trial.wait_for_updates(100);
      change_amid_faults(outsider);

      outsider = choose_member();
      change_amid_faults(outsider);

      const std::size_t wiped = choose_member();
      trial.wipe(wiped);
      trial.start(wiped);
      faults.run_round();
      trial.settle();
    }
    trial.finish();
  });
}

}  // namespace
}  // namespace perdure::testing
