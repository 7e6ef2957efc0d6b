#include "heap/engines/checkpoint/delta.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "heap/engines/checkpoint/log_index.hpp"
#include "log/writer.hpp"
#include "medium/file_header.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace perdure::detail::checkpoint {
namespace {

using Memory = std::vector<std::byte>;

/// Logs changes to two chunks, and replays them through an index.
class DeltaTest : public ::testing::Test {
 protected:
  DeltaTest() {
    log::Writer::create(*medium, owner, 1, 0, {});
    writer = std::make_unique<log::Writer>(*medium, view(), index().span(), false);
  }

  [[nodiscard]] log::View view() const {
    const log::AnchorFile anchor(open_required(*medium, log::AnchorFile::name, Access::read), owner,
                                 Access::read);
    return log::View::open(*medium, owner, anchor.read().anchor, Access::write);
  }
  [[nodiscard]] LogIndex index(std::uint64_t copy_limit_bytes = mib) const {
    return {view(), std::nullopt, std::make_shared<CopyArena>(copy_limit_bytes)};
  }

  /// Adds new random bytes to the batch and to `model`. The bytes around their source are not the model's.
  void change(Offset offset, std::size_t size_bytes) {
    Memory source(size_bytes + 2 * word_bytes, std::byte{0xee});
    const MutableBytes bytes = MutableBytes(source).subspan(word_bytes, size_bytes);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random() | 1); });
    std::ranges::copy(bytes, &model[offset]);
    encoder.add_exact(offset, bytes, [&](auto& buffer, std::size_t size) { writer->append(buffer, size); });
  }
  void commit() {
    encoder.finish([&](auto& buffer, std::size_t size) { writer->commit(buffer, size); });
  }

  static void replay(const LogIndex& log, std::uint64_t first_epoch, std::uint64_t last_epoch,
                     Memory& memory) {
    for (std::uint64_t chunk = 0; chunk < 2; ++chunk) {
      ChunkContent content{MutableBytes(memory).subspan(chunk * chunk_bytes, chunk_bytes), chunk_bytes};
      log.replay(chunk, first_epoch, last_epoch, content);
    }
  }
  [[nodiscard]] Memory replayed() const {
    Memory memory(model.size());
    replay(index(), 0, UINT64_MAX, memory);
    return memory;
  }

  testing::TempDir directory;
  std::unique_ptr<Medium> medium = open_medium(directory / "log", {});
  Uuid owner = Uuid::generate();
  std::unique_ptr<log::Writer> writer;
  DeltaEncoder encoder;
  Memory model = Memory(2 * chunk_bytes);
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed,cert-*): runs must repeat.
};

TEST_F(DeltaTest, AnExactChangeOfAnyAlignmentLeavesItsNeighbours) {
  change(0, 64 * kib);
  Offset place = 0;
  for (std::size_t start = 0; start < word_bytes; ++start) {
    for (std::size_t size_bytes = 0; size_bytes <= 3 * word_bytes; ++size_bytes)
      change((place += 64) + start, size_bytes);
  }
  change(chunk_bytes - mib - 3, mib + 100 * kib);
  commit();
  EXPECT_TRUE(replayed() == model);
}

TEST_F(DeltaTest, WordsAreWidenedAndCutAtChunks) {
  std::ranges::fill(MutableBytes(model).subspan(chunk_bytes - 40 * kib, 80 * kib), std::byte{7});
  const Offset start = chunk_bytes - 40 * kib + 7;
  encoder.add_words(start, Bytes(model).subspan(start, 80 * kib - 14),
                    [](auto&, std::size_t) { ADD_FAILURE(); });
  commit();
  EXPECT_TRUE(replayed() == model);
}

TEST_F(DeltaTest, SmallAndLargeRunsReplayInOrderUpToAnyEpochWhateverTheCopyLimit) {
  constexpr std::uint64_t middle = 37;
  Memory at_middle;
  for (std::uint64_t epoch = 1; epoch <= 80; ++epoch) {
    for (std::uint64_t count = 0; count < 8; ++count) {
      change(count % 2 * chunk_bytes + random() % 2000, 1 + random() % (random() % 4 == 0 ? 3000 : 40));
    }
    commit();
    if (epoch == middle) at_middle = model;
  }
  for (const std::uint64_t copy_limit_bytes : {std::uint64_t{0}, mib}) {
    const LogIndex log = index(copy_limit_bytes);
    Memory memory(model.size());
    replay(log, 0, middle, memory);
    EXPECT_TRUE(memory == at_middle);
    replay(log, middle + 1, log.epoch(), memory);
    EXPECT_TRUE(memory == model);
  }
  EXPECT_LT(index().runs_of(0).size(), index(0).runs_of(0).size());
}

TEST_F(DeltaTest, AnArenaServesOneIndexAfterAnother) {
  const auto arena = std::make_shared<CopyArena>();
  for (int round = 0; round < 3; ++round) {
    for (std::uint64_t count = 0; count < 1000; ++count)
      change(count % 2 * chunk_bytes + random() % mib, 300);
    commit();
    Memory memory(model.size());
    replay(LogIndex(view(), std::nullopt, arena), 0, UINT64_MAX, memory);
    EXPECT_TRUE(memory == model);
  }
}

TEST_F(DeltaTest, CopiesFromAnUnfinishedBatchNeverReplay) {
  change(0, 100);
  commit();
  const Memory committed = model;
  change(0, 8);
  change(chunk_bytes, 8);
  encoder.finish([&](auto& buffer, std::size_t size) { writer->append(buffer, size); });
  EXPECT_TRUE(replayed() == committed);
  EXPECT_EQ(index().chunk_count(), 1);
}

TEST_F(DeltaTest, APartThatLeavesItsWordIsDamage) {
  change(7, 1);
  encoder.finish([&](log::RecordBuffer& buffer, std::size_t size) {
    store_unaligned(&buffer.payload()[sizeof(RunHeader) + sizeof(ChangeHeader)], WordPart{7, 2});
    store_unaligned(buffer.payload().data(), RunHeader{0, 7});
    writer->commit(buffer, size + 1);
  });
  EXPECT_THAT([&] { static_cast<void>(replayed()); },
              testing::fails_with(ErrorCode::damaged, "a change in epoch 1 is malformed"));
}

}  // namespace
}  // namespace perdure::detail::checkpoint
