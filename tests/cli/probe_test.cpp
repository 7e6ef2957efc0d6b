#include <nlohmann/json.hpp>

#include <set>

#include "cli/fixture.hpp"
#include "cli/probe/advice.hpp"
#include "cli/probe/study/neighbour.hpp"
#include "medium/dax/instructions.hpp"

namespace perdure::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;

using ProbeCommand = CommandTest;

TEST_F(ProbeCommand, ReportsOnTheCurrentDirectoryAndLeavesNothing) {
  EXPECT_THAT(perdure({"probe", "--quick", "--study", "--caches", "4K,8K,16K"}),
              prints(AllOf(HasSubstr("path            .\n"), HasSubstr("fdatasync"),
                           HasSubstr("\nred-black tree large"), HasSubstr("\nredo "),
                           HasSubstr("Recommended options: medium="))));
  EXPECT_TRUE(std::filesystem::is_empty(directory_.path()));
}

TEST_F(ProbeCommand, TimesEveryInstructionAndRecommendsOptionsThatWork) {
  store({{"k", "v"}});
  const Records before = files_of("h");
  const auto report = nlohmann::json::parse(perdure({"probe", "h", "--quick", "--json"}).out);
  EXPECT_EQ(files_of("h"), before);
  EXPECT_FALSE(report.contains("study"));
  EXPECT_EQ(report.at("trackers").back(), "compare");
  EXPECT_EQ(report.at("write_backs").size(), dax::write_back_instructions().size());
  EXPECT_EQ(report.at("streams").size(), dax::stream_instructions().size());
  for (const auto& cost : report.at("write_backs")) EXPECT_GT(cost.at("one_line_ns").get<double>(), 0);
  EXPECT_GT(report.at("fdatasync").at("block_median_us").get<double>(), 0);
  EXPECT_THAT(perdure({"put", "h", "k", "w", "--options", report.at("options")}), succeeds());
}

TEST_F(ProbeCommand, TheStudyCoversEveryCase) {
  const auto study =
      nlohmann::json::parse(perdure({"probe", "--study", "--quick", "--caches", "10K,20K,40K", "--json"}).out)
          .at("study");
  EXPECT_EQ(study.at("structures").size(), 4U * 4);
  EXPECT_EQ(study.at("logging").size(), 2U * 3 * 3);
  EXPECT_EQ(study.at("alongside").size(), cli::probe::Neighbour::can_run_alongside() ? 4U * 2 : 0);
  std::set<std::uint64_t> sizes;
  for (const auto& table : study) {
    for (const auto& row : table) {
      sizes.insert(row.at("working_set_bytes").get<std::uint64_t>());
      EXPECT_EQ(row.at("slowdown").size(), dax::write_back_instructions().size());
      for (const auto& slowdown : row.at("slowdown")) EXPECT_TRUE(slowdown.is_number()) << row;
    }
  }
  EXPECT_THAT(sizes, ::testing::ElementsAre(9 * kib, 18 * kib, 36 * kib, 80 * kib));
}

TEST_F(ProbeCommand, MistakesAreRefused) {
  write_file("plain", "text");
  EXPECT_THAT(perdure({"probe", "missing"}), is_refused("'missing': No such file"));
  EXPECT_THAT(perdure({"probe", "plain"}), is_refused("not a directory"));
  EXPECT_THAT(perdure({"probe", "--caches", "4K,8K,16K"}), is_refused("is for --study"));
  for (const char* caches : {"4K,8K", "4K,8K,16K,", "8K,4K,16K", "1K,8K,16K", "4K,8K,2G", "a,b,c"}) {
    EXPECT_THAT(perdure({"probe", "--study", "--caches", caches}), is_refused("three rising sizes"))
        << caches;
  }
  EXPECT_FALSE(std::filesystem::exists(directory_ / "missing"));
}

class ProbeAdvice : public ::testing::Test {
 protected:
  [[nodiscard]] cli::probe::Advice advice(bool has_userfaultfd = true) const {
    return cli::probe::advise(site, costs, has_userfaultfd);
  }

  cli::probe::Site site{".", "ext4", true, false, Options::Domain::memory};
  cli::probe::Costs costs{
      {{"clwb", 100, 400, 100}, {"clflushopt", 95, 400, 95}}, {{"avx2", 90, 300, 200}}, {125, 400, 900}};
};

TEST_F(ProbeAdvice, LeavesTheDefaultsUnlessSomethingIsClearlyFaster) {
  EXPECT_EQ(advice().options, "medium=dax");
  costs.write_backs[1] = {"clflushopt", 50, 200, 50};
  EXPECT_EQ(advice().options, "medium=dax,write_back=clflushopt,non_temporal=off");
  site.domain = Options::Domain::caches;
  EXPECT_EQ(advice().options, "medium=dax");
}

TEST_F(ProbeAdvice, NeverTradesSafetyForSpeed) {
  costs.write_backs = {{"cvap", 100, 400, 100}, {"cvac", 10, 40, 10}};
  costs.streams.clear();
  EXPECT_EQ(advice().options, "medium=dax");
  site.domain.reset();
  EXPECT_THAT(advice().notes, Contains(HasSubstr("no persistence domain")));
  site = {".", "tmpfs", false, false, {}};
  EXPECT_EQ(advice().options, "medium=file");
  EXPECT_THAT(advice().notes, Contains(HasSubstr("not a restart or a power cut")));
  site = {".", "nfs4", false, true, {}};
  EXPECT_EQ(advice().options, "medium=file");
  EXPECT_THAT(advice().notes, Contains(HasSubstr("use a local disk")));
}

TEST_F(ProbeAdvice, FollowsTheDisksSpeedAndTheTracker) {
  site.is_dax = false;
  EXPECT_EQ(advice().options, "medium=file");
  EXPECT_THAT(advice().notes, ::testing::ElementsAre(HasSubstr("at most 8000 a second")));
  EXPECT_THAT(advice(false).notes, Contains(HasSubstr("compare all watched memory")));
  costs.sync.block_median_us = 30'000;
  EXPECT_EQ(advice().options, "medium=file,epoch=120ms");
}

}  // namespace
}  // namespace perdure::testing
