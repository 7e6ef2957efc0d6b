// The stage, and arrays that are written before their snapshot.

#include <thread>

#include "stream/fixture.hpp"
#include "stream/writing/forecast.hpp"
#include "stream/writing/stage.hpp"

namespace perdure::testing {
namespace {

using namespace std::chrono_literals;
using EarlyCopies = StoreFixture;

/// False if that takes far too long.
bool wait_until_written(const Store& store, std::uint64_t size_bytes, int limit_ms = 30'000) {
  for (; limit_ms > 0 && store.status().written_bytes < size_bytes; --limit_ms)
    std::this_thread::sleep_for(1ms);
  return limit_ms > 0;
}

TEST_F(EarlyCopies, AStagedVersionIsNotCalledDurableOrShownUntilItIs) {
  Store store = open("stage=128k,bandwidth=128k");
  const MutableBytes array = create_bytes(store, "a", 132 * kib);
  fill(array, 1);
  EXPECT_EQ(store.snapshot(), 1);
  fill(array, 2);
  const StoreStatus status = store.status();
  EXPECT_EQ(status.staged_bytes, 128 * kib);
  EXPECT_EQ(std::tuple(status.taken, status.mirrored, status.durable), std::tuple(1, 0, 0));
  EXPECT_EQ(open("readonly").latest(), 0);
  EXPECT_TRUE(holds(store, "a", 1, filled(132 * kib, 1)));
  EXPECT_EQ(store.status().durable, 1);
}

TEST(Stages, TheSplitFollowsTheMeasuredSpeeds) {
  stream::Bandwidth medium;
  stream::Bandwidth stage;
  EXPECT_EQ(stream::share_to_stage(1000, medium, stage), 1000);
  medium.add(100, 1s);
  stage.add(300, 1s);
  EXPECT_EQ(stream::share_to_stage(1000, medium, stage), 750);
  for (int round = 0; round < 20; ++round) medium.add(900, 1s);
  EXPECT_EQ(stream::share_to_stage(1000, medium, stage), 250);
}

TEST_F(EarlyCopies, AFinishedArrayIsWrittenMeanwhileAndAWrongHintIsCorrected) {
  for (const char* options : {"", "delta", "medium=dax-emulated"}) {
    fs::remove_all(path_);
    Store store = open(options);
    const MutableBytes array = create_bytes(store, "a", mib);
    for (const std::int64_t version : {1, 2}) {
      fill(array, version);
      const std::uint64_t before_bytes = store.status().written_bytes;
      store.finished_with("a");
      ASSERT_TRUE(wait_until_written(store, before_bytes + mib));
      store.sync();
      if (version == 2) array[70'000] ^= std::byte{1};
      store.snapshot();
      const StoreStatus status = store.status();
      EXPECT_EQ(status.precopied_bytes, mib);
      EXPECT_EQ(status.recopied_bytes, version == 2 ? 4096 : 0);
      EXPECT_LT(status.written_bytes - before_bytes, mib + 16 * kib);
      EXPECT_TRUE(holds(store, "a", version, array));
    }
  }
}

TEST_F(EarlyCopies, WithoutHintsTheStoreLearnsWhichArraysAreFinishedEarly) {
  Store store = open("precopy=on");
  const MutableBytes early = create_bytes(store, "early", mib);
  const MutableBytes late = create_bytes(store, "late", 64 * kib);
  bool was_early = false;
  for (std::int64_t version = 1; version <= 100 && !was_early; ++version) {
    fill(early, version);
    wait_until_written(store, store.status().written_bytes + mib, 40);
    fill(late, version);
    store.snapshot();
    ASSERT_TRUE(holds(store, "early", version, early));
    ASSERT_TRUE(holds(store, "late", version, late));
    was_early = store.status().precopied_bytes == mib && store.status().recopied_bytes == 0;
  }
  EXPECT_TRUE(was_early);
}

TEST_F(EarlyCopies, AnArrayThatChangesWhileItIsCopiedIsStoredAsItWasAtTheSnapshot) {
  for (const char* options : {"precopy", "precopy,delta,stage=64k"}) {
    fs::remove_all(path_);
    Store store = open(options);
    const MutableBytes array = create_bytes(store, "a", mib);
    std::mt19937_64 random(1);
    for (std::int64_t version = 1; version <= 20; ++version) {
      for (int write = 0; write < 20'000; ++write) {
        if (write % 5000 == 0) store.finished_with("a");
        array[random() % array.size()] ^= std::byte{1};
      }
      ASSERT_TRUE(holds(store, "a", store.snapshot(), array));
    }
  }
}

/// A direct write that starts with a 1 is slow.
class ReorderingFile final : public File {
 public:
  explicit ReorderingFile(std::unique_ptr<File> file) : file_(std::move(file)) {}

  void write_direct(std::uint64_t offset, Bytes blocks) override {
    if (blocks[0] == std::byte{1}) std::this_thread::sleep_for(50ms);
    write(offset, blocks);
  }

  [[nodiscard]] const std::string& path() const override { return file_->path(); }
  [[nodiscard]] std::uint64_t size() const override { return file_->size(); }
  std::size_t read(std::uint64_t offset, MutableBytes into) const override {
    return file_->read(offset, into);
  }
  std::size_t write_some(std::uint64_t offset, Bytes bytes) override {
    return file_->write_some(offset, bytes);
  }
  void zero(std::uint64_t offset, std::uint64_t length) override { file_->zero(offset, length); }
  void resize(std::uint64_t size_bytes) override { file_->resize(size_bytes); }
  void start_writeback(std::uint64_t offset, std::uint64_t length) override {
    file_->start_writeback(offset, length);
  }
  void sync_from(CallSite site) override { file_->sync(site); }
  bool try_lock(LockRange range, Access access) override { return file_->try_lock(range, access); }
  void unlock(LockRange range) override { file_->unlock(range); }
  [[nodiscard]] std::optional<LockRange> find_lock(LockRange range) const override {
    return file_->find_lock(range);
  }

 private:
  std::unique_ptr<File> file_;
};

TEST_F(EarlyCopies, ASecondWriteToAPlaceNeverPassesTheFirst) {
  const std::unique_ptr<Medium> medium = open_medium(path_, {});
  stream::Channel channel(0, true);
  stream::Sink sink(*medium, std::make_unique<ReorderingFile>(medium->open_or_create("file")), channel);
  for (const std::byte value : {std::byte{1}, std::byte{2}}) sink.write(0, Content(mib, value));
  sink.sync();
  EXPECT_EQ(crashtest::read_text(path_ / "file").at(0), 2);
}

TEST(Forecasts, FollowTheLastChangeAndBackOffAfterAMiss) {
  stream::Forecast forecast;
  std::uint64_t sample = 0;
  // The array changes 100 ms into an iteration of 640. Returns when it is first taken to be finished.
  const auto iterate = [&](bool was_wrong) {
    std::optional<std::chrono::milliseconds> finished;
    for (auto now = 0ms; now < 640ms; now += 10ms) {
      forecast.observe(now == 100ms ? ++sample : sample, now);
      if (!finished && forecast.is_finished_at(now)) finished = now;
    }
    forecast.end_iteration(640ms, was_wrong);
    return finished;
  };
  EXPECT_EQ(iterate(false), std::nullopt);
  EXPECT_EQ(iterate(true), 110ms);
  EXPECT_EQ(iterate(true), 190ms);
  for (int hit = 0; hit < 4; ++hit) EXPECT_EQ(iterate(false), 270ms);
  EXPECT_EQ(iterate(false), 230ms);
}

}  // namespace
}  // namespace perdure::testing
