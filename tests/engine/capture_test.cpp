// Drives the rounds of a checkpoint by hand, to put writes exactly where they could race with the copy.

#include "heap/engines/checkpoint/capture.hpp"

#include <gtest/gtest.h>

#include "heap/core.hpp"

namespace perdure::detail::checkpoint {
namespace {

using enum ChunkEvent::Kind;

class CaptureTest : public ::testing::TestWithParam<Options::Tracker> {
 protected:
  static constexpr Offset line = chunk_bytes + 5 * line_bytes;

  /// Copies what the last `take` found, and replays it on `stored`.
  void copy(bool is_last_round) {
    const auto replay = [&](log::RecordBuffer& buffer, std::size_t size_bytes) {
      EXPECT_TRUE(for_each_run(buffer.payload().first(size_bytes), [&](std::uint32_t chunk, Bytes changes) {
        EXPECT_TRUE(chunk == 1 && apply_changes(changes, stored));
      }));
    };
    capture.copy(is_last_round, replay);
    capture.encode_watched(replay);
    capture.encoder().finish(replay);
  }

  void finish_and_expect_equal() {
    capture.take();
    copy(true);
    EXPECT_EQ(std::memcmp(stored.memory.data(), core.region().chunks(1).data(), chunk_bytes), 0);
  }

  void store(Offset offset, int value) const { core.base()[offset] = static_cast<std::byte>(value); }

  void declare_and_store(Offset offset, int value) {
    threads.mine().dirty.add(offset, 1);
    store(offset, value);
  }

  void discard() {
    release_pages(core.region().chunks(1));
    events.post(1, 1, discarded);
  }

  HeapCore core{"unused", Options::parse("durability=none")};
  ThreadStates threads{core, line_bytes};
  ChunkEvents events{true};
  Capture capture{core.region(), threads, events, {}, track::choose_tracker(GetParam()).tracker};
  Mapping stored_memory{chunk_bytes};
  ChunkContent stored{stored_memory.bytes()};
};

TEST_P(CaptureTest, AHalfDoneChangeThatARoundCopiedIsCorrected) {
  events.post(1, 1, claimed_marked);
  declare_and_store(line, 1);
  capture.take();
  declare_and_store(line, 2);
  copy(false);
  store(line, 1);
  finish_and_expect_equal();
}

TEST_P(CaptureTest, AWatchedChangeThatIsUndoneAfterARoundIsCorrected) {
  events.post(1, 1, claimed_watched);
  declare_and_store(line, 1);
  capture.take();
  store(line, 2);
  copy(false);
  store(line, 0);
  finish_and_expect_equal();
}

TEST_P(CaptureTest, OldDeclarationsDoNotLeaveANewOwnersBytesBehind) {
  events.post(1, 1, claimed_marked);
  declare_and_store(line, 1);
  discard();
  capture.take();
  events.post(1, 1, claimed_watched);
  store(line, 2);
  copy(false);
  store(line, 0);
  finish_and_expect_equal();
}

TEST_P(CaptureTest, AChunkThatIsFreedAndWatchedAgainDuringARoundIsLoggedAfresh) {
  events.post(1, 1, claimed_watched);
  store(line, 1);
  store(line + block_bytes, 1);
  capture.take();
  discard();
  events.post(1, 1, claimed_watched);
  store(line, 1);
  copy(false);
  finish_and_expect_equal();
}

TEST_P(CaptureTest, APromotedChunkIsStoredWithWhatWasNeverDeclared) {
  events.post(1, 1, claimed_marked);
  declare_and_store(line, 1);
  finish_and_expect_equal();
  store(line, 0);
  store(line + block_bytes, 3);
  events.post(1, 1, promoted);
  finish_and_expect_equal();
}

INSTANTIATE_TEST_SUITE_P(Trackers, CaptureTest,
                         ::testing::Values(Options::Tracker::automatic, Options::Tracker::compare),
                         [](const auto& test) { return test.index == 0 ? "automatic" : "compare"; });

}  // namespace
}  // namespace perdure::detail::checkpoint
