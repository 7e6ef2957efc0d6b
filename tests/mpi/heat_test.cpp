// examples/heat, killed and restarted beside a live reader.

#include <gmock/gmock.h>
#include <perdure/store.hpp>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <random>
#include <thread>

#include "mpi/job.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

constexpr int heat_ranks = 4;
/// The ranks get unequal shares of it, of more than two blocks each.
constexpr std::size_t plate_size = 70;
constexpr std::int64_t steps_between_snapshots = 3;
constexpr std::int64_t endless_steps = std::int64_t{1} << 60;

constexpr std::int64_t step_of(std::int64_t version) { return (version - 1) * steps_between_snapshots; }

/// The same plate, in one piece and without a store.
class SerialPlate {
 public:
  /// The bytes of its cells.
  const std::string& at(std::int64_t step) {
    while (std::ssize(history_) <= step) add_step();
    return history_[static_cast<std::size_t>(step)];
  }

 private:
  static constexpr std::size_t width = plate_size + 2;

  void add_step() {
    const std::vector<double> before = framed_;
    std::string& bytes = history_.emplace_back();
    for (std::size_t row = 0; row < plate_size; ++row) {
      const double* const old = &before[(row + 1) * width + 1];
      double* const cells = &framed_[(row + 1) * width + 1];
      for (std::size_t column = 0; column < plate_size; ++column) {
        const double* const cell = old + column;
        const bool is_lit = row >= plate_size / 8 && column >= plate_size / 4 && row <= plate_size / 2 &&
                            column <= plate_size / 2;
        cells[column] = (*cell + *(cell - width) + cell[width] + cell[-1] + cell[1]) / 5;
        if (is_lit && history_.size() == 1) cells[column] = 100;
      }
      bytes.append(reinterpret_cast<const char*>(cells), plate_size * sizeof *cells);
    }
  }

  std::vector<double> framed_ = std::vector<double>(width * width);
  std::vector<std::string> history_;
};

class HeatExample : public ::testing::Test {
 protected:
  [[nodiscard]] Words heat(const std::string& name, std::int64_t steps) const {
    return {program,   name + ".store",       "--size",    std::to_string(plate_size),
            "--steps", std::to_string(steps), "--every",   std::to_string(steps_between_snapshots),
            "--out",   name + ".raw",         "--options", name == "broken" ? options : ""};
  }

  [[nodiscard]] Store open_reader(int rank) const {
    return Store::open(store, rank, "readonly,lock_wait=60s");
  }

  void expect_whole(const Store& reader, std::int64_t version) {
    ASSERT_EQ(reader.describe(version).attributes, (Attributes{{"step", step_of(version)}}));
    const ArrayView view = reader.view("temperature", version);
    ASSERT_EQ(view.layout.global_shape, (Shape{plate_size, plate_size}));
    ASSERT_EQ(view.layout.type, ElementType::float64);
    const std::size_t offset_bytes = view.layout.global_offset.at(0) * plate_size * sizeof(double);
    ASSERT_EQ(std::memcmp(view.bytes.data(), &plate.at(step_of(version)).at(offset_bytes), view.bytes.size()),
              0)
        << view.layout.to_string() << " in version " << version;
  }

  /// Reads each rank's versions above `after`, until it has passed `last`.
  void follow(const Job& job, std::int64_t after, std::int64_t last) {
    std::vector<Store> readers;
    readers.reserve(heat_ranks);
    for (int rank = 0; rank < heat_ranks; ++rank) readers.push_back(open_reader(rank));
    for (std::vector<std::int64_t> seen(heat_ranks, after); std::ranges::min(seen) < last;) {
      const auto rank = static_cast<std::size_t>(std::ranges::min_element(seen) - seen.begin());
      ASSERT_FALSE(job.has_exited());
      const StoreEvent event = readers[rank].wait(seen[rank], std::chrono::seconds(1));
      // The writer of the run before, until this one has opened the store.
      if (event.kind == StoreEvent::Kind::died) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      if (event.kind != StoreEvent::Kind::version) continue;
      ASSERT_NO_FATAL_FAILURE(expect_whole(readers[rank], event.version));
      seen[rank] = event.version;
    }
  }

  /// Checks that a run began where the one before was known to have got.
  void expect_resumed(const ProcessResult& result) const {
    if (least_resumed == 0) {
      EXPECT_EQ(result.out, "started at step 0\n") << result;
      return;
    }
    ASSERT_THAT(result.out, ::testing::StartsWith("resumed at step ")) << result;
    const std::int64_t step = std::stoll(result.out.substr(std::strlen("resumed at step ")));
    EXPECT_GT(step, 0);
    EXPECT_GE(step, step_of(least_resumed));
    EXPECT_LE(step, step_of(most_resumed));
  }

  /// The run has no end of its own, so the kill always interrupts it.
  void run_and_kill() {
    Job job(heat_ranks, heat("broken", endless_steps), dir.path());
    // Up to `furthest`, a version may be of the run before, and be rewound while it is read.
    follow(job, furthest, furthest + 10 + static_cast<std::int64_t>(random() % 20));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 2000));
    const std::size_t first = random() % heat_ranks;
    job.kill(first, ++kills % 2 == 0 ? heat_ranks : 1);
    const ProcessResult result = job.wait();
    ASSERT_EQ(result.status, 128 + SIGKILL) << result;
    expect_resumed(result);

    std::vector<std::int64_t> durable;
    for (int rank = 0; rank < heat_ranks; ++rank) {
      const StoreStatus status = open_reader(rank).status();
      EXPECT_EQ(status.writer, WriterState::died);
      durable.push_back(status.durable);
    }
    // One more may have been in the middle of its commit, or with a buddy.
    least_resumed = std::ranges::min(durable);
    most_resumed = least_resumed + 1;
    furthest = std::ranges::max(durable) + 1;
  }

  void kill_at_random(int times) {
    for (int round = 0; round < (is_long_run() ? 10 : 1) * times; ++round) {
      SCOPED_TRACE("kill " + std::to_string(kills + 1));
      ASSERT_NO_FATAL_FAILURE(run_and_kill());
    }
  }

  /// The newest version that the archive has of `rank`.
  [[nodiscard]] std::int64_t newest_copy(int rank) const {
    std::int64_t newest = 0;
    for (const auto& file : fs::directory_iterator(dir / "archive" / ("rank." + std::to_string(rank)))) {
      if (file.path().stem() != "version") continue;
      newest = std::max<std::int64_t>(newest, std::stoll(file.path().extension().string().substr(1)));
    }
    return newest;
  }

  void delete_a_rank() {
    const auto lost = static_cast<int>(random() % heat_ranks);
    // The others may have that version in their own directories, and not yet in the archive.
    least_resumed = most_resumed = newest_copy(lost);
    for (int rank = 0; rank < heat_ranks; ++rank) least_resumed = std::min(least_resumed, newest_copy(rank));
    ASSERT_GT(least_resumed, 1);
    ASSERT_GT(fs::remove_all(store / ("rank." + std::to_string(lost))), 0U);
  }

  void expect_to_end_as_an_unbroken_run() {
    // Not on a regular snapshot.
    const std::int64_t steps = step_of(furthest + 5) + 1;
    const ProcessResult result = Job(heat_ranks, heat("broken", steps), dir.path()).wait();
    ASSERT_EQ(result.status, 0) << result;
    expect_resumed(result);
    const ProcessResult unbroken = Job(heat_ranks, heat("unbroken", steps), dir.path()).wait();
    ASSERT_EQ(unbroken.out, "started at step 0\nfinished at step " + std::to_string(steps) + "\n")
        << unbroken;
    // Not EXPECT_EQ, which would print them.
    EXPECT_TRUE(text_of(dir / "broken.raw") == text_of(dir / "unbroken.raw"));
    EXPECT_TRUE(text_of(dir / "broken.raw") == plate.at(steps));
    for (int rank = 0; rank < heat_ranks; ++rank) {
      EXPECT_EQ(open_reader(rank).status().writer, WriterState::finished);
      EXPECT_THAT(Store::verify(store, rank).problems, ::testing::IsEmpty());
    }
  }

  void survive_kills_and_a_lost_rank() {
    ASSERT_NO_FATAL_FAILURE(kill_at_random(2));
    ASSERT_NO_FATAL_FAILURE(delete_a_rank());
    ASSERT_NO_FATAL_FAILURE(kill_at_random(2));
    expect_to_end_as_an_unbroken_run();
  }

  TempDir dir;
  fs::path store = dir / "broken.store";
  std::string program = HEAT;
  std::string options;
  SerialPlate plate;
  std::mt19937_64 random{1};
  int kills = 0;
  // The versions between which the next run must start, and the highest that any rank may have.
  std::int64_t least_resumed = 0;
  std::int64_t most_resumed = 0;
  std::int64_t furthest = 0;
};

TEST_F(HeatExample, KilledAtRandomItEndsAsAnUnbrokenRun) {
  ASSERT_NO_FATAL_FAILURE(kill_at_random(3));
  expect_to_end_as_an_unbroken_run();
}

TEST_F(HeatExample, WithAnArchiveItAlsoSurvivesALostRank) {
  options = "archive=archive";
  survive_kills_and_a_lost_rank();
}

TEST_F(HeatExample, SoItDoesWithDeltasAStageAndPrecopy) {
  options = "delta=on,stage=8KiB,precopy=on,mirror_dir=.,archive=archive,archive_every=4";
  survive_kills_and_a_lost_rank();
}

TEST_F(HeatExample, SaysWhyItCannotRunAndKeepsItsStore) {
  const auto run_with = [&](const Words& more) {
    Words command = heat("broken", 6);
    command.insert(command.end(), more.begin(), more.end());
    const ProcessResult result = Job(2, command, dir.path()).wait();
    return std::to_string(result.status) + result.out + result.err;
  };
  const auto fails_saying = [](const std::string& text) {
    return ::testing::AllOf(::testing::StartsWith("2"), HasSubstr(text));
  };
  EXPECT_THAT(run_with({"--every", "often"}), fails_saying("usage: heat STORE"));
  EXPECT_FALSE(fs::exists(store));
  EXPECT_THAT(run_with({"--out", "no/such.raw"}), fails_saying("no/such.raw: No such file"));
  EXPECT_THAT(run_with({"--size", "80"}),
              fails_saying("of [70, 70], and the program asks for float64[40, 80]"));
  EXPECT_THAT(run_with({"--steps", "3"}), fails_saying("already past the last step"));
  EXPECT_EQ(run_with({}), "0resumed at step 6\nfinished at step 6\n");
  EXPECT_TRUE(text_of(dir / "broken.raw") == plate.at(6));
}

TEST_F(HeatExample, BuildsWithMpiccAndPkgConfigAndGivesTheSameBitsOnThreeRanks) {
  // Naming the one component keeps the manifest of a real installation from being overwritten.
  ASSERT_EQ(
      run_process({CMAKE, "--install", BUILD_DIR, "--component", "Unspecified", "--prefix", dir / "usr"})
          .status,
      0);
  const std::string lib = dir / "usr" / LIB_DIR;
  program = dir / "heat";
  EXPECT_EQ(run_process({"sh", "-c", R"("$0" -O2 heat.c $(pkg-config --cflags --libs perdure) -o "$1")",
                         MPICC, program},
                        {.directory = SOURCE_DIR "/examples/heat",
                         .environment = {"PKG_CONFIG_PATH=" + lib + "/pkgconfig"}}),
            (ProcessResult{0, "", ""}));
  Words command = heat("built", 100);
  command.insert(command.begin(), {"env", "LD_LIBRARY_PATH=" + lib});
  const ProcessResult result = Job(3, command, dir.path()).wait();
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_TRUE(text_of(dir / "built.raw") == plate.at(100));
}

}  // namespace
}  // namespace perdure::testing
