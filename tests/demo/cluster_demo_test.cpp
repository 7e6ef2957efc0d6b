#ifdef PERDURE_DEMO_CLUSTER

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <fstream>
#include <iterator>

#include "base/format.hpp"
#include "support/eventually.hpp"
#include "support/process.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using ::testing::_;
using ::testing::ContainsRegex;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

std::vector<pid_t> children_of(pid_t parent) {
  std::ifstream list(format_text("/proc/{0}/task/{0}/children", parent));
  return {std::istream_iterator<pid_t>(list), {}};
}

TEST(ClusterDemo, SurvivesTheKillOfTheLeaderAndCleansUp) {
  const TempDir directory;
  const ProcessResult result = run_process({PERDURE_DEMO_CLUSTER}, {.directory = directory.path()});
  ASSERT_THAT(result, FieldsAre(0, HasSubstr("Survived the loss of the leader"), _));
  EXPECT_THAT(result.out,
              ContainsRegex("after [1-9][0-9,]* acknowledged writes\n  resumed +after a gap of [0-9]+ ms"));
  EXPECT_THAT(result.out, ContainsRegex("all [1-9][0-9,]* acknowledged writes: 0 missing"));
  EXPECT_THAT(result.out, ContainsRegex("caught up .*Compared 3 members: no difference"));
  EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
}

TEST(ClusterDemo, EndsItsMembersAndRemovesTheirHeapsWhenInterrupted) {
  const TempDir directory;
  Process demo({PERDURE_DEMO_CLUSTER}, {.directory = directory.path()});
  std::vector<pid_t> members;
  ASSERT_TRUE(
      eventually([&] { return (members = children_of(demo.id())).size() >= 3 || demo.has_exited(); }));
  ASSERT_FALSE(demo.has_exited()) << demo.wait();
  demo.send_signal(SIGINT);
  EXPECT_THAT(demo.wait(), FieldsAre(128 + SIGINT, _, _));
  for (const pid_t member : members) EXPECT_FALSE(std::filesystem::exists(format_text("/proc/{}", member)));
  EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
}

}  // namespace
}  // namespace perdure::testing

#endif
