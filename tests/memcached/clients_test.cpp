// Runs other people's clients against `perdure serve`.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "memcached/servers.hpp"
#include "support/client.hpp"

namespace perdure::testing {
namespace {

using ::testing::HasSubstr;

int occurrences(const std::string& text, std::string_view part) {
  int count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class Clients : public ::testing::TestWithParam<std::string> {
 protected:
  OurServer server_ =
      GetParam() == "follower" ? OurServer({}, Serving::follower) : OurServer({"--durability", GetParam()});
  std::string port_ = std::to_string(server_.port());
};

TEST_P(Clients, MemccapablePassesAllItsTests) {
  const ProcessResult result = run_process({"memccapable", "-h", "127.0.0.1", "-p", port_, "-t", "60"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(occurrences(result.out, "[pass]"), 54) << result;
}

TEST_P(Clients, PymemcacheWorks) {
  // Debian's Python is the one that sees Debian's pymemcache.
  const ProcessResult result = run_process({"/usr/bin/python3", TEST_FOLDER "/use_pymemcache.py", port_});
  EXPECT_EQ(result, (ProcessResult{.status = 0, .out = "all is well\n", .err = ""}));
}

TEST_P(Clients, LibmemcachedReadsTheVersionTheStatsAndTheKeys) {
  ASSERT_EQ(Client(server_.port()).set("greeting", "hello"), "STORED");
  const std::string servers = "--servers=127.0.0.1:" + port_;
  const ProcessResult version = run_process({"memcstat", servers, "--server-version"});
  EXPECT_THAT(version.out + version.err, HasSubstr(" 1.6.18"));
  EXPECT_THAT(run_process({"memcstat", servers}).out, HasSubstr("curr_items: 1\n"));
  EXPECT_THAT(run_process({"memcstat", servers, "--binary"}).out, HasSubstr("curr_items: 1\n"));
  EXPECT_EQ(run_process({"memcdump", servers}).out, "greeting\n");
}

INSTANTIATE_TEST_SUITE_P(Durability, Clients, ::testing::Values("epoch", "sync"),
                         [](const auto& test) { return test.param; });
#ifdef PERDURE_HAS_REPLICA
INSTANTIATE_TEST_SUITE_P(Cluster, Clients, ::testing::Values("follower"),
                         [](const auto& test) { return test.param; });
#endif

}  // namespace
}  // namespace perdure::testing
