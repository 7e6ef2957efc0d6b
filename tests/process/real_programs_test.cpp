// The system's own programs, killed at random.

#include <csignal>
#include <random>
#include <set>
#include <thread>

#include "process/fixture.hpp"
#include "process/store/vault.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

class KilledAtRandom : public ProcessTest {
 protected:
  /// Makes the input for this much work, and returns the command.
  using Workload = std::function<Words(int scale)>;

  void expect_same_bytes(const Workload& workload) {
    for (std::uint64_t seed = 1; seed <= (is_long_run() ? 12 : 1) && !HasFailure(); ++seed) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      random_.seed(seed +
                   std::hash<std::string>()(::testing::UnitTest::GetInstance()->current_test_info()->name()));
      options_ = seed % 3 == 0 ? "tracker=compare" : seed % 3 == 2 ? "fold_at=1MiB" : "tracker=auto";
      // On a fast or a busy machine the program may end before it has been killed enough.
      int scale = is_long_run() ? 4 : 1;
      while (count_resumes(workload(scale)) < wanted_resumes() && !HasFailure()) ASSERT_LE(scale *= 2, 64);
    }
    std::cout << kills_ << " kills, " << kills_in_resumes_ << " of them soon after the start of a resume\n";
  }

  void write_table(int line_count) {
    std::minstd_rand numbers(1);
    std::string text;
    for (int line = 0; line < line_count; ++line) {
      text += std::to_string(numbers() % 100'000) + "e-" + std::to_string(numbers() % 9) + " ";
      for (std::uint64_t bits = numbers() % 4096 + 4096; bits > 1; bits /= 2) text += "ab"[bits % 2];
      text += '\n';
    }
    write_file("table", text);
  }

 private:
  using Duration = std::chrono::steady_clock::duration;

  static std::size_t wanted_resumes() { return is_long_run() ? 15 : 5; }

  void sleep_up_to(Duration longest) { std::this_thread::sleep_for(Duration(random_() % longest.count())); }

  /// Of the last checkpoint: its number, and where its threads and files are. It opens a copy, since opening
  /// repairs what the resume should meet.
  std::pair<std::uint64_t, std::string> saved_position() const {
    const TempDir copy("/dev/shm");
    std::filesystem::copy(checkpoints_, copy.path());
    const process::Vault vault(copy.path(), {});
    std::string position;
    for (const process::Thread& thread : vault.found()->process.threads)
      position += chars_of(bytes_of(thread.registers));
    for (const process::OpenFile& file : vault.found()->process.files)
      position += chars_of(bytes_of(file.offset));
    return {report().back().number, position};
  }

  /// False if the program had finished.
  bool kill_one() {
    const pid_t program = random_() % 2 == 0 ? program_id() : 0;
    program != 0 ? static_cast<void>(::kill(program, SIGKILL)) : supervisor_->send_signal(SIGKILL);
    const ProcessResult life = await_end();
    EXPECT_TRUE(life.status == 0 || is_end_of_killed_program(life)) << life;
    kills_ += life.status != 0 ? 1 : 0;
    return life.status != 0;
  }

  /// Checks the output, and returns how many different checkpoints, each newer than the last, were resumed.
  std::size_t count_resumes(const Words& command) {
    const auto began = std::chrono::steady_clock::now();
    const ProcessResult unbroken = run_as_user(command);
    const Duration life = (std::chrono::steady_clock::now() - began) / (3 * wanted_resumes());
    EXPECT_TRUE(unbroken.status == 0 && !unbroken.out.empty()) << unbroken;

    start_afresh();
    start(command, {"sh", "-c", "exec \"$@\" > output", "sh"});
    std::set<std::string> positions;
    for (std::uint64_t last_number = 1; positions.size() < wanted_resumes() && !HasFailure();) {
      const std::uint64_t known = report().empty() ? 1 : std::max(last_number, report().back().number);
      await("a checkpoint", [&] {
        return supervisor_->has_exited() || (!report().empty() && report().back().number > known);
      });
      sleep_up_to(life);
      if (!kill_one()) break;
      const auto [number, position] = saved_position();
      EXPECT_GT(number, std::exchange(last_number, number));
      if (!position.empty()) positions.insert(position);
      resume();
      if (random_() % 2 == 0) continue;
      sleep_up_to(std::chrono::milliseconds(15));
      if (!kill_one()) break;
      ++kills_in_resumes_;
      resume();
    }
    if (supervisor_->id() > 0) {
      const ProcessResult last = await_end();
      EXPECT_EQ(last.status, 0) << last;
    }
    EXPECT_TRUE(read_file("output") == unbroken.out);
    return positions.size();
  }

  std::mt19937_64 random_;
  int kills_ = 0;
  int kills_in_resumes_ = 0;
};

TEST_F(KilledAtRandom, XzWithTwoThreadsGivesTheSameBytes) {
  expect_same_bytes([&](int scale) {
    write_table(100'000 * scale);
    return Words{"xz", "-T2", "--lzma2=preset=6,dict=64KiB", "--block-size=128KiB", "--stdout", "table"};
  });
}

TEST_F(KilledAtRandom, GzipGivesTheSameBytes) {
  expect_same_bytes([&](int scale) {
    write_table(25'000 * scale);
    return Words{"gzip", "-9", "--stdout", "table"};
  });
}

TEST_F(KilledAtRandom, SortGivesTheSameBytes) {
  expect_same_bytes([&](int scale) {
    // Enough lines for threads, and enough memory for no temporary file.
    write_table(135'000 * scale);
    return Words{"sort", "--general-numeric-sort", "--parallel=2", "--buffer-size=2G", "table"};
  });
}

TEST_F(KilledAtRandom, AwkGivesTheSameBytes) {
  expect_same_bytes([&](int scale) {
    write_table(20'000 * scale);
    return Words{"awk", "{ for (i = 0; i < 200; i++) h = (h * 31 + i + NR) % 1000003; print h, ++seen[$2] }",
                 "table"};
  });
}

TEST_F(KilledAtRandom, BcGivesTheSameBytes) {
  expect_same_bytes([&](int scale) {
    write_file("sums", "scale = 300; for (i = 2; i < " + std::to_string(25 * scale) +
                           "; i++) (s += a(1 / i) * l(i))\nquit\n");
    return Words{"bc", "-l", "sums"};
  });
}

TEST_F(KilledAtRandom, PythonGivesTheSameBytes) {
  write_file("walk.py", R"(
import hashlib, random, sys
dice, seen, digest = random.Random(1), {}, hashlib.sha256()
for step in range(int(sys.argv[1])):
    key = dice.randrange(5000)
    seen[key] = seen.get(key, [])[-5:] + [dice.gauss(0, 1)]
    digest.update(repr(seen[key]).encode())
    if step % 100 == 0:
        print(step, digest.hexdigest())
)");
  // Without -B, an import may make a file and rename it, and a checkpoint in between cannot be resumed.
  expect_same_bytes(
      [](int scale) { return Words{"/usr/bin/python3", "-BS", "walk.py", std::to_string(80'000 * scale)}; });
}

}  // namespace
}  // namespace perdure::testing
