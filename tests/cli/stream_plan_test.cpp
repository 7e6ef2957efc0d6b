#include <cmath>

#include "cli/stream/checkpoint_model.hpp"
#include "stream_fixture.hpp"

namespace perdure::testing {
namespace {

namespace model = checkpoint_model;
using model::mebibyte;
using ::testing::AllOf;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

TEST(CheckpointModel, GivesTheFailuresOfTable3) {
  // The table cuts its digits off. Its text has 3.2e-8 for the last, from rounding 1 - p in doubles.
  EXPECT_NEAR(model::free_run_failure({}), 0.999998875, 0.5e-8);
  EXPECT_NEAR(model::staged_data_loss({}, 1), 0.98960270, 1e-8);
  EXPECT_NEAR(model::staged_data_loss({}, 2), 3.62e-8, 0.005e-8);
  EXPECT_NEAR(model::staged_data_loss({}, 3), 3.826e-16, 0.001e-16);
  EXPECT_EQ(model::free_run_failure({.mtbf_s = 1}), 1);
}

TEST(CheckpointModel, AboutThreeQuartersCanBeStagedAtNoCostInEnergy) {
  // The text says about 750 MB, and does not give the medium's bandwidth, on which it depends.
  const double free_bytes = model::break_even_bytes({});
  EXPECT_NEAR(free_bytes / mebibyte, 765.6, 0.1);
  EXPECT_NEAR(model::saved_energy_j({}, free_bytes), model::extra_energy_j({}, free_bytes), 1e-12);
  EXPECT_NEAR(model::extra_energy_j({}, 1), 8 * (2 * 4 + 21 + 2 * 5) * 1e-12, 1e-18);
  const auto free_mib_at = [](double medium_mib_per_s) {
    const double rate = medium_mib_per_s * mebibyte;
    return model::break_even_bytes(
               {.medium_bytes_per_s = rate, .dram_bytes_per_s = 2 * rate, .network_bytes_per_s = 2 * rate}) /
           mebibyte;
  };
  EXPECT_NEAR(free_mib_at(529), 750, 1);
  EXPECT_EQ(free_mib_at(64), 1024);
  EXPECT_EQ(free_mib_at(1024), 0);
}

TEST(CheckpointModel, TheBestSplitFollowsTheBandwidths) {
  for (const double ratio : {2, 4, 8}) {
    const model::Inputs inputs = {.medium_bytes_per_s = 1024 * mebibyte / ratio};
    const double best_bytes = model::best_staged_bytes(inputs);
    EXPECT_DOUBLE_EQ(best_bytes, inputs.checkpoint_bytes * ratio / (ratio + 1));
    for (int staged_mib = 0; staged_mib <= 1024; ++staged_mib) {
      EXPECT_LE(model::checkpoint_s(inputs, best_bytes), model::checkpoint_s(inputs, staged_mib * mebibyte));
    }
  }
  EXPECT_DOUBLE_EQ(model::best_staged_bytes({.network_bytes_per_s = 512 * mebibyte}), 512 * mebibyte);
}

TEST(CheckpointModel, TheTotalTimeSolvesTheEquationOfSection448) {
  const double total = model::total_s({}, 2, {.interval_s = 100, .global_share = 0.1});
  const double failures = total / 6307.2;
  const double checkpoint = 0.9 * 2 + 0.1 * 60;
  const double recovery = 0.85 * 2 + 0.15 * 60;
  EXPECT_NEAR(total,
              86400 + 864 * checkpoint + ((100 + checkpoint) / 2 + recovery) * failures +
                  0.9 * 0.15 / (2 * 0.1) * (100 + 2) * failures,
              1e-6);
}

TEST(CheckpointModel, NoScheduleOnAGridBeatsTheBest) {
  for (const model::Inputs& inputs : {model::Inputs{},
                                      {.processors = 100},
                                      {.global_checkpoint_s = 3000},
                                      {.global_checkpoint_s = 1},
                                      {.global_failure_share = 0}}) {
    double least_s = INFINITY;
    for (int longer = 0; longer < 250; ++longer) {
      for (int rarer = 0; rarer < 140; ++rarer) {
        least_s =
            std::min(least_s, model::total_s(inputs, 2, {std::exp(0.05 * longer), std::exp(-0.09 * rarer)}));
      }
    }
    const double best_s = model::total_s(inputs, 2, model::best_schedule(inputs, 2).value());
    EXPECT_LE(best_s, least_s);
    EXPECT_GT(best_s, 0.995 * least_s);
  }
}

using StreamPlan = StreamCommandTest;

TEST_F(StreamPlan, UsesThePapersFiguresUnlessGivenOthers) {
  EXPECT_THAT(stream({"plan"}),
              prints(AllOf(HasSubstr("A model"), HasSubstr("0.9896027"), HasSubstr("3.62e-08"))));
  const nlohmann::json plan =
      stream_json({"plan", "--mtbf", "5y", "--size", "3GiB", "--stage", "1GiB", "--medium-bandwidth",
                   "64MiB/s", "--link-energy", "0pJ", "--global-failures", "50%"});
  EXPECT_EQ(plan["inputs"]["mtbf_s"], 5 * model::year_s);
  EXPECT_EQ(plan["inputs"]["global_failure_share"], 0.5);
  EXPECT_EQ(plan["checkpoint"]["staged_s"], 32);
  EXPECT_THAT(stream({"plan", "--mtbf", "1h"}), FieldsAre(1, HasSubstr("there is none"), ""));
}

TEST_F(StreamPlan, BadQuantitiesAreRefused) {
  for (const std::string bad : {"60", "0s", "-1s", "nans", "infs", "1e300y", "3GiB", ""}) {
    EXPECT_THAT(stream({"plan", "--interval=" + bad}), is_refused("--interval takes a time"));
  }
  EXPECT_THAT(stream({"plan", "--replicas", "1.5"}), is_refused("a whole number"));
  EXPECT_THAT(stream({"plan", "--global-failures", "101%"}), is_refused("a share"));
  EXPECT_THAT(stream({"plan", "--stage", "2GiB"}), is_refused("above --size"));
  EXPECT_THAT(stream({"plan", "--processors", "1"}), is_refused("above --processors"));
}

}  // namespace
}  // namespace perdure::testing
