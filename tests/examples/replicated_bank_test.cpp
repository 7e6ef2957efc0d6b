#ifdef REPLICATED_BANK

#include <gmock/gmock.h>

#include <csignal>
#include <deque>
#include <string>
#include <vector>

#include "support/addresses.hpp"
#include "support/process.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

TEST(ReplicaExample, KeepsItsAccountsWhenAMemberIsKilled) {
  const TempDir dir;
  const std::vector<std::string> addresses = free_addresses(3);
  const std::string peers = comma_separated(addresses);
  std::deque<Process> members;
  for (const std::string& address : addresses) {
    const std::string heap = dir / std::to_string(members.size());
    members.emplace_back(std::vector<std::string>{REPLICATED_BANK, "member", peers, address, heap});
  }
  const auto ask = [&](const std::string& request) {
    return run_process({REPLICATED_BANK, "ask", peers, request});
  };

  ASSERT_EQ(ask("deposit alice 100"), (ProcessResult{0, "100\n", ""}));
  EXPECT_EQ(ask("transfer alice bob 30"), (ProcessResult{0, "30\n", ""}));
  const ProcessResult overdraft = ask("transfer alice bob 71");
  EXPECT_EQ(overdraft.status, 2);
  EXPECT_THAT(overdraft.err, ::testing::HasSubstr("alice has only 70"));

  members[0].send_signal(SIGKILL);
  members[0].wait();
  EXPECT_EQ(ask("balance alice"), (ProcessResult{0, "70\n", ""}));
  EXPECT_EQ(ask("balance bob"), (ProcessResult{0, "30\n", ""}));

  members[1].send_signal(SIGTERM);
  EXPECT_EQ(members[1].wait().status, 0);
}

}  // namespace
}  // namespace perdure::testing

#endif
