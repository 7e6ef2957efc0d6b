#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "harness/clock.hpp"
#include "support/process.hpp"
#include "support/temp_dir.hpp"

namespace perdure::bench {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

class BenchServerSuites : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(run({"--suite=server-sync", "--system=absl"}).status, 0);
    if (saved().contains("server-sync_skipped")) GTEST_SKIP() << "built without perdure serve";
  }

  std::vector<std::string> command(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {PERDURE_BENCH_PROGRAM, "--quick", "--dir", directory_ / "data",
                                         "--json", directory_ / "out.json"});
    return arguments;
  }

  testing::ProcessResult run(std::vector<std::string> arguments) {
    return testing::run_process(command(std::move(arguments)));
  }

  json saved() { return json::parse(std::ifstream(directory_ / "out.json")); }

  /// The names of the live processes that write into this test's data directory, as every server does.
  std::vector<std::string> running_servers() {
    const std::string data = std::filesystem::weakly_canonical(directory_ / "data");
    std::vector<std::string> names;
    for (const auto& process : std::filesystem::directory_iterator("/proc")) {
      std::error_code gone;
      if (!std::filesystem::read_symlink(process.path() / "fd/1", gone).string().starts_with(data)) continue;
      std::ifstream(process.path() / "comm") >> names.emplace_back();
    }
    std::sort(names.begin(), names.end());
    return names;
  }

  bool servers_become(const std::vector<std::string>& names) {
    for (const Stopwatch watch; watch.seconds() < 30; sleep_seconds(0.01)) {
      if (running_servers() == names) return true;
    }
    return false;
  }

  testing::TempDir directory_;
};

TEST_F(BenchServerSuites, QuickRunMeasuresEveryRowAndLeavesNothing) {
  const testing::ProcessResult result = run({"--suite=server"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_TRUE(std::filesystem::is_empty(directory_ / "data"));
  EXPECT_THAT(running_servers(), ::testing::IsEmpty());

  const json report = saved();
  const auto expect_rows = [&](const char* table, std::size_t count,
                               const std::vector<std::string>& columns) {
    const json& rows = report.at("tables").at(table);
    EXPECT_EQ(rows.size(), count) << table;
    for (const json& row : rows) {
      for (const std::string& column : columns) EXPECT_GT(row.at(column), 0) << row;
    }
  };
  expect_rows("server_throughput", 24, {"ops_per_s", "cpu_us"});
  expect_rows("server_latency", 6, {"offered_per_s", "p99_ms"});
  expect_rows("server_sync", 6, {"ops_per_s"});
  expect_rows("server_restart", 2, {"worst_ms", "worst_sample_ms"});
  expect_rows("server_memory", 10, {"empty_mib", "peak_item_bytes"});
  EXPECT_EQ(report.at("targets").size(), 21U);
  const json& sync_systems = report.at("server_sync_systems");
  EXPECT_THAT(sync_systems.at("perdure").get<std::string>(), HasSubstr("--durability sync"));
  EXPECT_THAT(sync_systems.at("redis").get<std::string>(), HasSubstr("--appendfsync always"));
}

TEST_F(BenchServerSuites, FiltersSelectOneCell) {
  const testing::ProcessResult result = run({"--suite=server-throughput", "--value-bytes=64", "--depth=8",
                                             "--writes=70", "--plain-get", "--server-threads=2"});
  ASSERT_EQ(result.status, 0) << result.err;

  const json report = saved();
  EXPECT_THAT(report.at("server_throughput_64_systems").at("memcached").get<std::string>(),
              HasSubstr("-t 2"));
  const json& rows = report.at("tables").at("server_throughput");
  ASSERT_EQ(rows.size(), 2U);
  const auto ratio_of = [&](const char* column) {
    return rows[0].at(column).get<double>() / rows[1].at(column).get<double>();
  };
  const json& targets = report.at("targets");
  ASSERT_EQ(targets.size(), 2U);
  EXPECT_DOUBLE_EQ(targets[0].at("figure").get<double>(), ratio_of("ops_per_s"));
  EXPECT_DOUBLE_EQ(targets[1].at("figure").get<double>(), ratio_of("cpu_us"));
}

TEST_F(BenchServerSuites, AServerThatDoesNotStartIsQuoted) {
  const std::filesystem::path script = directory_ / "broken";
  std::ofstream(script) << "#!/bin/sh\necho no heap today\n";
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  const testing::ProcessResult result = run({"--suite=server-sync", "--server-program", script});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("no heap today"));
}

TEST_F(BenchServerSuites, ServersEndWhenTheBenchmarkIsKilled) {
  for (const auto& [suite, servers] :
       {std::pair<std::string, std::vector<std::string>>{"server-sync", {"perdure", "redis-server"}},
        {"server-throughput", {"memcached", "perdure"}}}) {
    for (const int signal : {SIGTERM, SIGKILL}) {
      testing::Process bench(command({"--suite", suite, "--time-scale=100"}));
      ASSERT_TRUE(servers_become(servers));
      bench.send_signal(signal);
      EXPECT_EQ(bench.wait().status, signal == SIGTERM ? 2 : 128 + SIGKILL);
      EXPECT_TRUE(servers_become({})) << suite << ", signal " << signal;
    }
  }
}

}  // namespace
}  // namespace perdure::bench
