// A store of arrays on a real file system, whose direct writes the simulator does not have.

#include <perdure/store.hpp>

#include <algorithm>
#include <atomic>
#include <future>

#include "base/bytes.hpp"
#include "support/errors.hpp"
#include "support/long_run.hpp"
#include "support/loop_disk.hpp"

namespace perdure::testing {
namespace {

/// Every element holds the number of its version.
std::span<std::int64_t> numbered_field(Store& store) {
  const std::span<std::int64_t> field = store.array<std::int64_t>("field", {400'001});
  EXPECT_EQ(std::ranges::count(field, store.latest()), field.size());
  return field;
}

void snapshot_until_failure(Store& store, std::atomic<std::int64_t>& acknowledged) {
  const std::span<std::int64_t> field = numbered_field(store);
  for (int round = 0; round < 1000; ++round) {
    std::ranges::fill(field, field[0] + 1);
    acknowledged = store.snapshot();
  }
}

TEST(RealDisk, APowerCutLosesNoSnapshot) {
  LoopDisk disk;
  if (const auto obstacle = disk.create(64 * mib)) GTEST_SKIP() << *obstacle;
  std::int64_t promised = 0;
  for (int round = 0; round <= (is_long_run() ? 40 : 3); ++round) {
    Store store = Store::open(disk / "store", 0, "segment=1m");
    ASSERT_GE(store.latest(), promised);
    std::atomic<std::int64_t> acknowledged = 0;
    auto working = std::async(std::launch::async, [&] { snapshot_until_failure(store, acknowledged); });
    while (acknowledged < promised + 2 + round % 4 &&
           working.wait_for(std::chrono::microseconds(300)) == std::future_status::timeout) {
    }
    working.wait_for(std::chrono::microseconds(1700L * round % 9000));
    promised = acknowledged;
    disk.cut_power();
    EXPECT_THROW(working.get(), Error);
    store.abandon();
    disk.remount();
  }
}

TEST(RealDisk, AStoreThatFillsTheDiskSaysSoAndCanBeCollected) {
  LoopDisk disk;
  if (const auto obstacle = disk.create(24 * mib)) GTEST_SKIP() << *obstacle;
  std::atomic<std::int64_t> acknowledged = 0;
  Store store = Store::open(disk / "store", 0, "keep=all,segment=1m");
  EXPECT_THAT([&] { snapshot_until_failure(store, acknowledged); }, fails_with(ErrorCode::disk_full));
  store.abandon();
  EXPECT_GT(Store::collect(disk / "store", 0), 0);
  store = Store::open(disk / "store");
  numbered_field(store);
  EXPECT_EQ(store.snapshot(), acknowledged + 1);
}

}  // namespace
}  // namespace perdure::testing
