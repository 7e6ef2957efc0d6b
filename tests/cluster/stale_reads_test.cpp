// One scenario and one check, with the two kinds of read.

#include <gtest/gtest.h>

#include "cluster/trial.hpp"

namespace perdure::testing {
namespace {

/// Overwrites a key while one member is cut off, and then reads it with a client that asks that member first.
ProcessResult judge_reads_behind_a_partition(Trial& trial, replica::Reads reads) {
  RecordingClient writer(trial.history(), trial.client_options());
  const auto overwrite = [&] {
    EXPECT_TRUE(writer.run({MapRequest::Verb::put, "watched", trial.history().new_value()}));
  };
  trial.start_traffic();
  overwrite();
  const std::size_t cut_off = trial.settle();
  trial.isolate({cut_off}, Link::silent);
  overwrite();

  // It learns of the others only if that member sends it on.
  replica::ClientOptions options = trial.client_options();
  options.members = {trial.address(cut_off)};
  options.reads = reads;
  EXPECT_TRUE(RecordingClient(trial.history(), options).run({MapRequest::Verb::get, "watched"}));
  return trial.judge();
}

TEST(ReadsBehindAPartition, LinearizableOnesPassTheCheck) {
  Trial::run({}, [](Trial& trial) {
    const ProcessResult verdict = judge_reads_behind_a_partition(trial, replica::Reads::linearizable);
    EXPECT_EQ(verdict.status, 0) << verdict;
  });
}

TEST(ReadsBehindAPartition, StaleOnesFailTheCheck) {
  Trial::run({}, [](Trial& trial) {
    EXPECT_EQ(judge_reads_behind_a_partition(trial, replica::Reads::stale),
              (ProcessResult{1, "not linearizable: key watched\n", ""}));
  });
}

}  // namespace
}  // namespace perdure::testing
