#include <perdure/heap.hpp>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>

#include "fixture.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {
namespace {

class Load : public CommandTest {
 protected:
  /// Waits until `process` has our heap open, which it does only after its first pass.
  void wait_for_second_pass(const Process& process) const {
    const std::filesystem::path heap = std::filesystem::canonical(heap_path_);
    const auto is_the_heap = [&](const std::filesystem::path& descriptor) {
      std::error_code closed_meanwhile;
      return std::filesystem::read_symlink(descriptor, closed_meanwhile) == heap;
    };
    const std::string descriptors = "/proc/" + std::to_string(process.id()) + "/fd";
    EXPECT_TRUE(eventually(
        [&] { return std::ranges::any_of(std::filesystem::directory_iterator(descriptors), is_the_heap); }));
  }

  /// Loads in.tsv, and makes the load wait for the heap while `meanwhile` runs between its two passes.
  ProcessResult load_around(detail::FunctionRef<void()> meanwhile) const {
    Heap holder = Heap::open(heap_path_);
    Process load(shell_command("exec perdure load h in.tsv --options lock_wait=1min,epoch=1ms"));
    wait_for_second_pass(load);
    meanwhile();
    holder.close();
    return load.wait();
  }

  const Records old_ = {{"key1", "old"}, {"other", "old"}};
};

TEST_F(Load, AddsToTheMapAndTheLastOfAKeyWins) {
  store(old_);
  EXPECT_THAT(perdure({"load", "h", "-"}, "key1\tfirst\nnew\t1\nkey1\tlast\n"),
              prints("Loaded 3 records (1 new key)\n"));
  EXPECT_EQ(stored(), (Records{{"key1", "last"}, {"new", "1"}, {"other", "old"}}));
}

TEST_F(Load, StartsWhereTheShellLeftStandardInput) {
  write_file("in.tsv", "a header\nk\tv\n");
  EXPECT_THAT(shell("{ read -r header; perdure load h; } <in.tsv"), succeeds());
  EXPECT_EQ(stored(), (Records{{"k", "v"}}));
}

TEST_F(Load, TakesADumpOfTheSameHeapThroughAPipeAndLeavesNoCopy) {
  const Records records = numbered_records(30'000);
  store(records);
  EXPECT_THAT(shell("mkdir tmp; perdure dump h | TMPDIR=tmp perdure load h --map twin"), succeeds());
  EXPECT_TRUE(stored("twin") == records);
  EXPECT_TRUE(std::filesystem::is_empty(directory_ / "tmp"));
}

TEST_F(Load, InputThatCannotBeReadCreatesNothing) {
  EXPECT_THAT(perdure({"load", "h", "absent.tsv"}), is_refused("absent.tsv: cannot open"));
  EXPECT_THAT(perdure({"load", "h", "."}), is_refused("Is a directory"));
  EXPECT_THAT(shell("perdure load h <&-"), is_refused("standard input"));
  EXPECT_THAT(shell("TMPDIR=absent perdure load h", "k\tv\n"), is_refused("Set TMPDIR"));
  EXPECT_THAT(shell("ulimit -f 1; perdure load h", as_lines(numbered_records(1000))),
              is_refused("Set TMPDIR"));
  EXPECT_FALSE(std::filesystem::exists(heap_path_));
}

TEST_F(Load, EndlessBadInputIsRefusedWithoutReadingOn) {
  EXPECT_THAT(shell("yes 2>&- | perdure load h"), is_refused("line 1: 'y' has no tab"));
  EXPECT_THAT(shell("tr '\\0' k </dev/zero 2>&- | perdure load h"), is_refused("line 1: the key is longer"));
}

TEST_F(Load, ABadLastLineChangesNoFile) {
  store(old_);
  const Records before = files_of("h");
  EXPECT_THAT(perdure({"load", "h"}, as_lines(numbered_records(20'000)) + "oops"), is_refused("line 20001:"));
  EXPECT_TRUE(files_of("h") == before);
}

TEST_F(Load, AFullHeapKeepsNoneOfItUntilTheLimitIsRaised) {
  Heap::open(heap_path_, "max_size=32MiB").close();
  store(old_);
  write_file("in.tsv", as_lines(numbered_records(400, 100'000)));
  EXPECT_THAT(perdure({"load", "h", "in.tsv", "--options", "epoch=1ms"}), is_refused("max_size is 32 MiB"));
  EXPECT_THAT(perdure({"load", "h", "in.tsv", "--map", "new"}), is_refused("nothing was changed"));
  EXPECT_EQ(stored(), old_);
  EXPECT_EQ(Heap::open(heap_path_).roots().size(), 1U);
  EXPECT_THAT(perdure({"verify", "h"}), succeeds());

  EXPECT_THAT(perdure({"load", "h", "in.tsv", "--options", "max_size=1GiB"}),
              prints("Loaded 400 records (399 new keys)\n"));
}

TEST_F(Load, AFileThatGoesBadAfterItsCheckChangesNothing) {
  store(old_);
  write_file("in.tsv", as_lines(numbered_records(20'000)));
  EXPECT_THAT(load_around([&] { std::ofstream(directory_ / "in.tsv", std::ios::app) << "oops"; }),
              is_refused("line 20001:"));
  EXPECT_EQ(stored(), old_);
}

TEST_F(Load, AFileThatIsCutShortAfterItsCheckChangesNothing) {
  store(old_);
  write_file("in.tsv", "a\t1\nb\t234\n");
  EXPECT_THAT(load_around([&] { write_file("in.tsv", "a\t1\nb\t2"); }), is_refused("changed while"));
  EXPECT_EQ(stored(), old_);
}

TEST_F(Load, AKilledLoadLeavesAllOrNone) {
  Records all = numbered_records(100'000);
  write_file("in.tsv", as_lines(all));
  all.insert(old_.begin(), old_.end());

  // Later and later kills, until a load gets to its end.
  int status = 0;
  std::chrono::milliseconds delay{1};
  do {
    std::filesystem::remove_all(heap_path_);
    store(old_);
    Process load(shell_command("exec perdure load h in.tsv --options epoch=1ms"));
    std::this_thread::sleep_for(delay *= 2);
    load.send_signal(SIGKILL);
    status = load.wait().status;
    const Records found = stored();
    ASSERT_TRUE(found == all || (status != 0 && found == old_)) << found.size() << " records";
  } while (status == 128 + SIGKILL);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace perdure::testing
