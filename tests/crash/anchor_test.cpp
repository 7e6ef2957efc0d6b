#include "log/anchor.hpp"

#include <gtest/gtest.h>

#include <functional>

#include "crashtest/explorer.hpp"
#include "crashtest/scratch.hpp"
#include "medium/sim/memory_recorder.hpp"

namespace perdure::testing {
namespace {

// On persistent memory a copy is many lines, so each cut can tear one.
TEST(AnchorOnPersistentMemory, OneCopyIsWholeAfterTwoPowerCutsInARow) {
  const crashtest::Scratch scratch;
  const std::filesystem::path path = scratch / "heap";
  const Uuid owner{};
  const auto open = [&](const char* options) {
    const auto medium = open_medium(path, Options::parse(options));
    return log::AnchorFile(medium->open_or_create(log::AnchorFile::name), owner, Access::write,
                           medium->tear_bytes());
  };
  const auto cut_while_writing = [&](std::uint64_t generation, const std::function<void()>& go_on) {
    const auto recorder = sim::MemoryRecorder::start();
    open("medium=sim-dax").write({.start = {0, block_bytes, 1}, .generation = generation});
    crashtest::explore(recorder->trace(), {1000}, [&](const crashtest::Cut& cut) {
      std::filesystem::remove_all(path);
      sim::write_snapshot(cut.state.at(path), path);
      go_on();
      return !::testing::Test::HasFailure();
    });
  };
  open("medium=file").write({.start = {0, block_bytes, 1}, .generation = 1});
  int torn_states = 0;
  cut_while_writing(2, [&] {
    const log::AnchorFile::Reading first = open("medium=file").read();
    EXPECT_EQ(first.spare_damage, "");
    torn_states += first.copies_agree ? 0 : 1;
    cut_while_writing(
        3, [&] { EXPECT_GE(open("medium=file").read().anchor.generation, first.anchor.generation); });
  });
  EXPECT_GT(torn_states, 1);
}

}  // namespace
}  // namespace perdure::testing
