#include "medium/sim/memory_recorder.hpp"
#include "stream/fixture.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

using DamagedStores = StoreFixture;

TEST_F(DamagedStores, CutOffAtAnyByteItOpensAtItsLastWholeSnapshot) {
  constexpr std::size_t size_bytes = 700;
  std::vector<std::uint64_t> ends;
  {
    Store store = open("keep=all");
    for (int version = 1; version <= 3; ++version) {
      advance(store, version, size_bytes);
      ends.push_back(fs::file_size(files_in(rank_path_).back()));
    }
  }
  const fs::path segment = files_in(rank_path_).back();
  for (std::uint64_t length = ends.back(); length-- > 0;) {
    fs::resize_file(segment, length);
    Store reader = open("readonly");
    const std::int64_t latest = reader.latest();
    // A version's last sector ends in padding, which it can do without.
    ASSERT_GE(latest, std::ranges::upper_bound(ends, length) - ends.begin()) << length;
    ASSERT_LE(latest, std::ranges::upper_bound(ends, length + 511) - ends.begin()) << length;
    ASSERT_EQ(reader.status().cut_off, 3 - latest);
    ASSERT_TRUE(latest == 0 || holds(reader, "a", latest, filled(size_bytes, latest))) << length;
    if (length % 97 != 0) continue;
    EXPECT_EQ(Store::verify(path_, 0).problems.empty(), latest == 3);
    fs::remove_all(scratch_ / "copy");
    fs::copy(path_, scratch_ / "copy", fs::copy_options::recursive);
    Store writer = Store::open(scratch_ / "copy");
    ASSERT_EQ(writer.latest(), latest);
    advance(writer, latest + 1, size_bytes, 50);
    EXPECT_TRUE(holds(writer, "a", latest + 1, filled(size_bytes, latest + 51)));
    EXPECT_THAT(Store::verify(scratch_ / "copy", 0).problems, ::testing::IsEmpty());
  }
}

TEST_F(DamagedStores, ALastSegmentThatIsCutOffLeavesTheOneBefore) {
  {
    Store store = open();
    advance(store, 5, large_bytes);
  }
  for (const std::uint64_t length :
       {large_bytes, std::size_t{4100}, std::size_t{600}, std::size_t{511}, std::size_t{0}}) {
    fs::resize_file(files_in(rank_path_).back(), length);
    EXPECT_EQ(open("readonly").latest(), 4) << length;
  }
  Store store = open();
  EXPECT_TRUE(same(create_bytes(store, "a", large_bytes), filled(large_bytes, 4)));
  EXPECT_EQ(store.status().cut_off, 1);
  EXPECT_EQ(store.snapshot(), 5);
}

TEST_F(DamagedStores, AnAnchorThatIsCutOffIsWorkedOutFromTheData) {
  for (const std::uint64_t length : {4600, 512, 511, 0}) {
    fs::remove_all(path_);
    {
      Store store = open();
      advance(store, 4, 3 * mib);
    }
    fs::resize_file(rank_path_ / "stream.anchor", length);
    EXPECT_EQ(open("readonly").latest(), 4);
    EXPECT_THAT(Store::verify(path_, 0).problems, ::testing::SizeIs(1));
    Store store = open();
    advance(store, 5, 3 * mib);
    EXPECT_TRUE(holds(store, "a", 4, filled(3 * mib, 4)));
    EXPECT_THAT(Store::verify(path_, 0).problems, ::testing::IsEmpty());
  }
}

TEST_F(DamagedStores, AFlippedByteIsAnErrorOrHarmlessAndNeverARollback) {
  {
    Store store = open("delta=on");
    const MutableBytes array = create_bytes(store, "a", 4200);
    store.snapshot();
    array[4199] = std::byte{1};
    store.snapshot();
  }
  Content expected(4200);
  int errors = 0;
  for (const fs::path& file : files_in(rank_path_, "")) {
    for (std::uint64_t offset = 0; offset < fs::file_size(file); offset += is_long_run() ? 1 : 7) {
      flip_byte(file, offset);
      try {
        Store reader = open("readonly");
        ASSERT_EQ(reader.latest(), 2);
        for (const int version : {1, 2}) {
          expected[4199] = static_cast<std::byte>(version - 1);
          ASSERT_TRUE(holds(reader, "a", version, expected)) << file << offset;
        }
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), ErrorCode::damaged) << error.what();
        ASSERT_THAT(Store::verify(path_, 0).problems, ::testing::Contains(::testing::HasSubstr(file)));
        ++errors;
      }
      flip_byte(file, offset);
    }
  }
  EXPECT_GT(errors, 600);
}

TEST_F(DamagedStores, DamageToAnOldSegmentLeavesTheOthersReadable) {
  {
    Store store = open("keep=3");
    advance(store, 3, large_bytes);
  }
  flip_byte(files_in(rank_path_)[1], 20);
  Store store = open("keep=3");
  EXPECT_TRUE(holds(store, "a", 1, filled(large_bytes, 1)));
  EXPECT_THAT([&] { return store.view("a", 2); }, fails_with(ErrorCode::damaged, "arrays.00000002"));
  advance(store, 6, large_bytes);
  store.close();
  EXPECT_THAT(Store::verify(path_, 0).problems, ::testing::IsEmpty());
  EXPECT_EQ(files_in(rank_path_).size(), 3);
}

TEST_F(DamagedStores, AMissingFileIsNotTakenForAnEmptyStore) {
  for (const char* name : {"stream.anchor", "arrays.00000001"}) {
    fs::remove_all(path_);
    open().snapshot();
    fs::remove(rank_path_ / name);
    EXPECT_THAT([&] { return open(); }, fails_with(ErrorCode::damaged, std::string(name) + "' is missing"));
  }
}

TEST_F(DamagedStores, AFullDiskFailsTheSnapshotAndLosesNothing) {
  for (const std::string options : {"medium=sim", "medium=sim-dax", "medium=sim,stage=8k"}) {
    fs::remove_all(path_);
    const auto recorder = sim::MemoryRecorder::start();
    Store store = open(options);
    advance(store, 1, 20'000);
    store.sync();
    create_bytes(store, "b", mib);
    recorder->inject(sim::Fault::disk_full);
    EXPECT_THAT([&] { store.snapshot(); }, fails_with(ErrorCode::disk_full, "the disk is full")) << options;
    recorder->inject(sim::Fault::none);
    EXPECT_THAT([&] { store.snapshot(); }, fails_with(ErrorCode::disk_full));
    EXPECT_THAT([&] { store.close(); }, fails_with(ErrorCode::disk_full));
    store = open(options);
    EXPECT_TRUE(same(create_bytes(store, "a", 20'000), filled(20'000, 1)));
    EXPECT_EQ(store.snapshot(), 2);
  }
}

}  // namespace
}  // namespace perdure::testing
