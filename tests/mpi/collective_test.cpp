// The collective store, under real MPI.

#include <gmock/gmock.h>
#include <perdure/store.hpp>

#include <csignal>
#include <iterator>
#include <map>
#include <sstream>

#include "mpi/job.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

/// The array of a mebibyte then takes 16 seconds to leave the stage, and the ranks die at once.
constexpr const char* slow_stage = "stage=2MiB,bandwidth=64KiB,mirror_dir=.";

std::string error_text(const std::string& call, ErrorCode code) {
  return call + ": error " + std::to_string(static_cast<int>(code)) + ": ";
}

class Collective : public ::testing::Test {
 protected:
  /// Runs a scenario, and returns each rank's report.
  Words play(int ranks, const std::string& scenario, const std::string& options, const Words& more = {}) {
    Words command = {SCENARIOS, scenario, store, options};
    command.insert(command.end(), more.begin(), more.end());
    const ProcessResult result = Job(ranks, command, dir.path()).wait();
    EXPECT_EQ(result.status, !more.empty() && more[0] == "die" ? 128 + SIGKILL : 0) << result;
    Words reports;
    for (int rank = 0; rank < ranks; ++rank) {
      const fs::path report = dir / ("report." + std::to_string(rank));
      reports.push_back(text_of(report));
      fs::remove(report);
    }
    return reports;
  }

  /// Takes each rank to its own version. `end` is "close" or "die".
  Words advance(const std::string& options, const std::vector<int>& versions,
                const std::string& end = "close", const std::string& scenario = "advance") {
    Words more = {end};
    for (const int version : versions) more.push_back(std::to_string(version));
    return play(static_cast<int>(versions.size()), scenario, options, more);
  }

  [[nodiscard]] std::vector<std::int64_t> on_disk(std::int64_t StoreStatus::* field) const {
    std::vector<std::int64_t> values;
    for (const int rank : Store::ranks(store)) {
      values.push_back(Store::open(store, rank, "readonly").status().*field);
    }
    return values;
  }

  /// A hash of each file and directory in the store.
  [[nodiscard]] std::map<std::string, std::size_t> fingerprint() const {
    std::map<std::string, std::size_t> hashes;
    for (const auto& entry : fs::recursive_directory_iterator(store)) {
      hashes[entry.path()] = entry.is_directory() ? 0 : std::hash<std::string>()(text_of(entry));
    }
    return hashes;
  }

  [[nodiscard]] bool has_mirrors() const {
    for (const auto& entry : fs::recursive_directory_iterator(dir.path())) {
      if (entry.path().extension() == ".stage") return true;
    }
    return false;
  }

  TempDir dir;
  fs::path store = dir / "run.store";
};

TEST_F(Collective, RecoversAVersionThatWasOnlyMirrored) {
  EXPECT_THAT(advance("", {2, 2, 2, 2}), Each("opened at 0\ndurable 2, mirrored 2\n"));
  EXPECT_THAT(advance(slow_stage, {3, 3, 3, 3}, "die"),
              Each(StartsWith("opened at 2\ndurable 2, mirrored 3\nlocal buddy")));
  ASSERT_THAT(on_disk(&StoreStatus::durable), Each(2));
  ASSERT_TRUE(has_mirrors());

  EXPECT_THAT(advance("stage=2MiB,mirror_dir=.", {5, 5, 5, 5}), Each(StartsWith("opened at 3\n")));
  EXPECT_THAT(on_disk(&StoreStatus::durable), Each(5));
  EXPECT_FALSE(has_mirrors());
}

TEST_F(Collective, BuddiesAreOnOtherHostsAndBringTheirMirrorsHome) {
  if (const ProcessResult probe = run_process({"unshare", "--uts", "true"}); probe.status != 0) {
    GTEST_SKIP() << "Giving ranks other host names is not permitted here: " << probe.err;
  }
  fs::create_directory(dir / "east");
  fs::create_directory(dir / "west");
  const auto has_buddy = [](const std::string& ranks) {
    return ContainsRegex("durable 0, mirrored 1\nremote buddy " + ranks);
  };
  EXPECT_THAT(advance(slow_stage, {1, 1, 1, 1}, "die", "on-two-hosts"),
              ElementsAre(has_buddy("[23]"), has_buddy("[23]"), has_buddy("[01]"), has_buddy("[01]")));
  ASSERT_THAT(on_disk(&StoreStatus::durable), Each(0));
  EXPECT_THAT(advance("mirror_dir=.", {1, 1, 1, 1}, "close", "on-two-hosts"),
              Each(StartsWith("opened at 1\n")));
}

TEST_F(Collective, RewindsToTheCommonVersionWhichCollectionNeverPassed) {
  advance("keep=2", {14, 3, 9, 4}, "die");
  ASSERT_THAT(on_disk(&StoreStatus::durable), ElementsAre(14, 3, 9, 4));
  EXPECT_THAT(on_disk(&StoreStatus::oldest), Each(::testing::Le(3)));

  EXPECT_THAT(advance("keep=2", {8, 8, 8, 8}), Each(StartsWith("opened at 3\n")));
  EXPECT_THAT(on_disk(&StoreStatus::durable), Each(8));
  EXPECT_THAT(on_disk(&StoreStatus::oldest), Each(7));
}

TEST_F(Collective, ChangedNumberOfRanksFailsOnEveryRankAndChangesNothing) {
  advance("", {2, 2, 2, 2});
  const auto before = fingerprint();
  for (const std::size_t ranks : {3, 5}) {
    EXPECT_THAT(advance("", std::vector<int>(ranks, 3)),
                Each(AllOf(StartsWith(error_text("open", ErrorCode::schema_mismatch)),
                           HasSubstr("written by 4 ranks, and this run has " + std::to_string(ranks)))));
    EXPECT_EQ(fingerprint(), before);
  }
}

TEST_F(Collective, LostRankWithoutAnArchiveFailsOnEveryRankAndChangesNothing) {
  advance("", {4, 4, 4, 4});
  fs::rename(store / "rank.2", dir / "lost");
  const auto before = fingerprint();
  EXPECT_THAT(advance("", {5, 5, 5, 5}), Each(AllOf(StartsWith(error_text("open", ErrorCode::not_found)),
                                                    HasSubstr("no version in common"))));
  EXPECT_EQ(fingerprint(), before);

  fs::rename(dir / "lost", store / "rank.2");
  EXPECT_THAT(advance("", {5, 5, 5, 5}), Each(StartsWith("opened at 4\n")));
}

TEST_F(Collective, DeltasHoldWhatMpiWroteStraightIntoAnArray) {
  EXPECT_THAT(play(4, "receive", "delta=on,keep=all,stage=64KiB,mirror_dir=."),
              Each("stored\nstored\nstored\nstored\nstored\nstored\n"));
  // One word had arrived for version 2, and half the array for version 6.
  const Store reader = Store::open(store, 1, "readonly");
  EXPECT_LT(reader.describe(2).stored_bytes, 16U << 10);
  EXPECT_THAT(reader.describe(6).stored_bytes, AllOf(::testing::Gt(512U << 10), ::testing::Lt(600U << 10)));
}

TEST_F(Collective, MisuseIsAnErrorOnEveryRankAndLosesNothing) {
  const auto refuses = [](const std::string& call, const std::string& cause) {
    return ContainsRegex(error_text(call, ErrorCode::invalid_argument) + "[^\n]*" + cause);
  };
  EXPECT_THAT(
      play(4, "misuse", ""),
      Each(AllOf(refuses("before MPI_Init", "call MPI_Init first"), refuses("null communicator", "null"),
                 refuses("intercommunicator", "not valid"), refuses("one bad option", "colour"),
                 refuses("one null path", "path"), refuses("\nafter MPI_Finalize", "not valid"),
                 ContainsRegex(error_text("close after MPI_Finalize", ErrorCode::io) +
                               "[^\n]*close it before MPI_Finalize"))));
  EXPECT_THAT(advance("", {2, 2, 2, 2}), Each(StartsWith("opened at 1\n")));
}

TEST(MpiJob, ListensOnlyOnLoopback) {
  const TempDir dir;
  const ProcessResult result =
      Job(1, {"sh", "-c", "ls -l /proc/$PPID/fd >descriptors; cat /proc/net/tcp*"}, dir.path()).wait();
  const std::string descriptors = text_of(dir / "descriptors");
  Words addresses;
  std::istringstream table(result.out);
  for (std::string line; std::getline(table, line);) {
    std::istringstream row(line);
    const Words fields(std::istream_iterator<std::string>(row), {});
    // The local address is the second field, and the socket's number the tenth.
    if (descriptors.find("socket:[" + fields.at(9) + "]") != std::string::npos)
      addresses.push_back(fields[1]);
  }
  EXPECT_FALSE(addresses.empty()) << result;
  EXPECT_THAT(addresses, Each(ContainsRegex("^(0100007F|0{24}01000000):")));
}

TEST(MpiHeader, CompilesAsC99AndAsCxxWithoutWarnings) {
  const std::string use =
      "int main(void) { return pd_store_open_mpi(\"s\", MPI_COMM_WORLD, NULL) ? PD_OK : pd_last_code(); }\n";
  for (const std::string includes :
       {"#include <perdure/store_mpi.h>\n", "#include <mpi.h>\n#include <perdure/perdure.h>\n",
        "#include <perdure/perdure.h>\n#include <perdure/store_mpi.h>\n"}) {
    for (const auto& [language, standard] : {std::pair{"-xc", "-std=c99"}, {"-xc++", "-std=c++20"}}) {
      // The macro leaves out Open MPI's own C++ classes, which are not free of warnings.
      EXPECT_EQ(
          run_process({MPICC, language, standard, "-DOMPI_SKIP_MPICXX", "-fsyntax-only", "-Wall", "-Wextra",
                       "-Wpedantic", "-Wshadow", "-Wconversion", "-I", fs::path(SOURCE_DIR) / "include", "-"},
                      {.input = includes + use}),
          (ProcessResult{0, "", ""}))
          << standard << '\n'
          << includes;
    }
  }
}

}  // namespace
}  // namespace perdure::testing
