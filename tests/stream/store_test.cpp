#include <perdure/heap.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <complex>
#include <csignal>
#include <numeric>

#include "stream/fixture.hpp"

namespace perdure::testing {
namespace {

using Stores = StoreFixture;

TEST_F(Stores, ArraysStartAsZerosAndComeBackAsLastSnapshotted) {
  {
    Store store = open();
    EXPECT_EQ(store.latest(), 0);
    const std::span<double> field = store.array<double>("field", {30, 50}, {60, 0}, {120, 50});
    EXPECT_THAT(field, ::testing::Each(0.0));
    std::iota(field.begin(), field.end(), 0.5);
    EXPECT_EQ(store.snapshot({{"step", 10}, {"time", 0.25}, {"note", "first"}}), 1);
    field[0] = -1;
    EXPECT_EQ(store.array<double>("field", {30, 50}, {60, 0}, {120, 50}).data(), field.data());
  }
  Store store = open();
  const std::span<double> field = store.array<double>("field", {30, 50}, {60, 0}, {120, 50});
  EXPECT_EQ(field[0], 0.5);
  EXPECT_EQ(field[1499], 1499.5);
  const VersionInfo info = store.describe(store.latest());
  EXPECT_EQ(info.attributes, (Attributes{{"step", 10}, {"time", 0.25}, {"note", "first"}}));
  ASSERT_EQ(info.arrays.size(), 1);
  EXPECT_EQ(info.arrays[0].layout.to_string(), "float64[30, 50] at [60, 0] of [120, 50]");
  EXPECT_EQ(store.snapshot(), 2);
  EXPECT_THAT(store.describe(2).attributes, ::testing::IsEmpty());
}

TEST_F(Stores, HoldComplexNumbersButNotEveryPairOfNumbers) {
  static_assert(element_type_of<std::complex<float>>() == ElementType::complex64);
  static_assert(!detail::ComplexOf<std::array<float, 2>, float>);
  static_assert(!detail::ComplexOf<std::complex<long double>, double>);
  {
    Store store = open();
    store.array<std::complex<double>>("wave", {3})[2] = {1, -2};
    store.snapshot();
  }
  Store store = open();
  EXPECT_EQ(store.layout("wave", 1).to_string(), "complex128[3]");
  EXPECT_EQ(store.array<std::complex<double>>("wave", {3})[2], std::complex<double>(1, -2));
}

TEST_F(Stores, AChangedShapeIsRefusedUntilTheArrayIsRemoved) {
  {
    Store store = open();
    store.array<float>("field", {4, 6})[5] = 7;
    store.snapshot();
  }
  Store store = open();
  const auto refuses = [&](const ArrayLayout& layout) {
    EXPECT_THAT([&] { store.create("field", layout); },
                fails_with(ErrorCode::schema_mismatch,
                           "is float32[4, 6], and the program asks for " + layout.to_string()));
  };
  refuses({ElementType::float32, {6, 4}});
  refuses({ElementType::int32, {4, 6}});
  refuses({ElementType::float32, {4, 6}, {4, 0}});
  refuses({.type = ElementType::float32, .shape = {4, 6}, .is_column_major = true});
  refuses(ArrayLayout::of_bytes(95));
  EXPECT_EQ(load_unaligned<float>(create_bytes(store, "field", 96).data() + 20), 7);
  store.remove("field");
  EXPECT_THAT(store.array<float>("field", {9}), ::testing::Each(0.0F));
  store.snapshot();
  EXPECT_EQ(store.layout("field", 1).shape, (Shape{4, 6}));
  EXPECT_EQ(store.layout("field", 2).shape, Shape{9});
}

TEST_F(Stores, BytesCanBeGivenATypeLaterEvenIfTheyDoNotChange) {
  Store store = open("delta=on");
  fill(create_bytes(store, "a", 8192), 1);
  store.snapshot();
  store.array<std::int64_t>("a", {1024});
  store.snapshot();
  EXPECT_EQ(store.layout("a", 2).to_string(), "int64[1024]");
  EXPECT_TRUE(holds(store, "a", 2, filled(8192, 1)));
  EXPECT_THAT([&] { return store.view("a", 2).as<float>(); },
              fails_with(ErrorCode::schema_mismatch, "float32"));
}

TEST_F(Stores, TheProgramsOwnMemoryIsRestoredOnlyIfItWasStored) {
  Content own = filled(5000, 1);
  {
    Store store = open();
    EXPECT_FALSE(store.attach("own", ArrayLayout::of_bytes(5000), own));
    EXPECT_TRUE(same(own, filled(5000, 1)));
    store.snapshot();
  }
  fill(own, 2);
  Store store = open();
  EXPECT_THAT([&] { store.attach("own", {ElementType::int32, {5000}}, own); },
              fails_with(ErrorCode::invalid_argument, "takes 20000 bytes and not 5000"));
  EXPECT_TRUE(store.attach("own", ArrayLayout::of_bytes(5000), own));
  EXPECT_TRUE(same(own, filled(5000, 1)));
  EXPECT_THAT([&] { create_bytes(store, "own", 5000); }, fails_with(ErrorCode::already_exists));
}

TEST_F(Stores, AnArrayThatARestartDoesNotAskForIsNotLost) {
  open().put("mesh", ArrayLayout::of_bytes(70'000), filled(70'000, 99));
  Store store = open();
  advance(store, 6, large_bytes);
  EXPECT_TRUE(holds(store, "mesh", 6, filled(70'000, 99)));
}

TEST_F(Stores, AViewMapsTheFileAndOutlastsCollectionAndTheStore) {
  Store store = open("keep=1");
  advance(store, 1, large_bytes);
  const ArrayView view = store.view("a", 1);
  EXPECT_TRUE(view.is_mapped);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(view.bytes.data()) % 64, 0);
  advance(store, 6, large_bytes);
  // Only the view's own segment is held back.
  EXPECT_EQ(files_in(rank_path_).size(), 3);
  const std::shared_ptr<void> array = store.share("a");
  store.close();
  EXPECT_TRUE(same(view.bytes, filled(large_bytes, 1)));
  EXPECT_TRUE(same({static_cast<std::byte*>(array.get()), large_bytes}, filled(large_bytes, 6)));
}

TEST_F(Stores, OnlyTheNewestVersionsAreKept) {
  for (const std::size_t size_bytes : {std::size_t{100}, large_bytes}) {
    fs::remove_all(path_);
    Store store = open();
    advance(store, 7, size_bytes);
    EXPECT_TRUE(holds(store, "a", 6, filled(size_bytes, 6)));
    EXPECT_THAT([&] { return store.view("a", 5); },
                fails_with(ErrorCode::collected, "has been collected: it keeps versions 6 to 7"));
    EXPECT_THAT([&] { return store.view("a", 8); }, fails_with(ErrorCode::not_found, "has no version 8"));
    EXPECT_THAT([&] { return store.view("b", 7); }, fails_with(ErrorCode::not_found, "has no array 'b'"));
    store.close();
    EXPECT_EQ(files_in(rank_path_).size(), size_bytes == large_bytes ? 2 : 1);
  }
}

TEST_F(Stores, CollectingLaterStopsAtWhatAllRanksHave) {
  for (const int rank : {0, 1}) {
    Store store = Store::open(path_, rank, "keep=all");
    advance(store, rank == 0 ? 5 : 3, large_bytes);
    EXPECT_THAT([&] { Store::collect(path_, rank); }, fails_with(ErrorCode::locked));
  }
  EXPECT_GT(Store::collect(path_, 0, StoreOptions::parse("keep=1")), 2 * large_bytes);
  const StoreStatus status = open("readonly").status();
  EXPECT_EQ(status.oldest, 3);
  EXPECT_EQ(status.writer, WriterState::finished);
}

TEST_F(Stores, MistakesAreNamed) {
  EXPECT_THAT([&] { return open("readonly"); }, fails_with(ErrorCode::not_found, "no such store"));
  EXPECT_THAT([&] { return open("create=off"); }, fails_with(ErrorCode::not_found, "no such store"));
  EXPECT_THAT([&] { return open("epoch=1s"); },
              fails_with(ErrorCode::invalid_argument, "unknown option 'epoch'"));
  EXPECT_THAT([&] { return open("keep=0"); },
              fails_with(ErrorCode::invalid_argument, "a number from 1, or all"));
  EXPECT_THAT([&] { Store::open(path_, -1); }, fails_with(ErrorCode::invalid_argument, "no rank -1"));
  EXPECT_THAT([&] { Store::open(path_ / "inner"); }, fails_with(ErrorCode::not_found, "parent directory"));
  EXPECT_FALSE(fs::exists(path_));
  Heap::open(scratch_ / "heap");
  EXPECT_THAT([&] { Store::open(scratch_ / "heap"); }, fails_with(ErrorCode::not_a_heap, "is a heap"));

  Store store = open();
  EXPECT_THAT([&] { return open(); }, fails_with(ErrorCode::locked, "another writer"));
  EXPECT_THAT([&] { open("readonly").snapshot(); }, fails_with(ErrorCode::readonly));
  EXPECT_THAT([&] { Store::open(path_, 3, "readonly"); }, fails_with(ErrorCode::not_found, "has no rank 3"));
  const auto is_invalid = fails_with(ErrorCode::invalid_argument);
  EXPECT_THAT([&] { create_bytes(store, "", 1); }, is_invalid);
  EXPECT_THAT([&] { create_bytes(store, std::string(256, 'n'), 1); }, is_invalid);
  EXPECT_THAT([&] { store.array<double>("a", {1ULL << 40, 1ULL << 40}); }, is_invalid);
  EXPECT_THAT([&] { store.array<double>("a", Shape(33, 1)); }, is_invalid);
  EXPECT_THAT([&] { store.array<double>("a", {4}, {7}, {10}); }, is_invalid);
  EXPECT_THAT([&] { store.snapshot({{"text", std::string(mib, 'x')}}); }, is_invalid);
  advance(store, 1, 10);
  Content room(11);
  EXPECT_THAT([&] { store.get("a", 1, room); },
              fails_with(ErrorCode::schema_mismatch, "10 bytes and not 11"));
  EXPECT_THAT([&] { store.read("a", 1, 0, room); }, is_invalid);
  store.close();
  EXPECT_THAT([&] { store.latest(); }, fails_with(ErrorCode::misuse, "closed"));
  fs::rename(rank_path_, path_ / "rank.1");
  EXPECT_THAT([&] { Store::open(path_, 1); }, fails_with(ErrorCode::schema_mismatch, "data of rank 0"));
}

TEST_F(Stores, AForkedChildKeepsTheArraysAndNotTheStore) {
  Store store = open();
  const std::span<int> array = store.array<int>("a", {1});
  array[0] = 42;
  const pid_t child = ::fork();
  if (child == 0) {
    const bool is_refused = fails_with(ErrorCode::forked).comes_of([&] { store.snapshot(); });
    store.abandon();
    ::_exit(is_refused ? array[0] : 1);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 42);
  EXPECT_EQ(store.snapshot(), 1);
}

TEST_F(Stores, AViewInAForkedChildOutlastsItsParents) {
  Store store = open("keep=1");
  advance(store, 1, large_bytes);
  ArrayView view = store.view("a", 1);
  const pid_t child = ::fork();
  if (child == 0) {
    ::raise(SIGSTOP);
    ::_exit(same(view.bytes, filled(large_bytes, 1)) ? 0 : 1);
  }
  int status = 0;
  ::waitpid(child, &status, WUNTRACED);
  view = {};
  advance(store, 5, large_bytes);
  ::kill(child, SIGCONT);
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Stores, AnIndexMayNeedSeveralRecords) {
  Store store = open();
  const auto name = [](int number) { return std::string(240, 'n') + std::to_string(number); };
  std::vector<int> values(5000);
  std::iota(values.begin(), values.end(), 0);
  for (int& value : values) store.attach(name(value), {ElementType::int32}, mutable_bytes_of(value));
  store.snapshot();
  EXPECT_GT(store.describe(1).stored_bytes, mib + values.size() * 64);
  EXPECT_EQ(store.view(name(4999), 1).as<int>()[0], 4999);
}

}  // namespace
}  // namespace perdure::testing
