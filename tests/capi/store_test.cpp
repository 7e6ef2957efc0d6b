#include <perdure/store.hpp>

#include <sys/resource.h>

#include <array>
#include <cstring>
#include <fstream>
#include <numeric>
#include <thread>
#include <vector>

#include "capi/fixture.hpp"

namespace perdure::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FieldsAre;

/// For the calls that return a version or an event.
::testing::AssertionResult gave_minus_one(std::int64_t result, int code, std::string_view text = "") {
  if (result != -1) return ::testing::AssertionFailure() << "returned " << result;
  return last_error_is(code, text);
}

std::string null_text(const std::string& argument) { return "`" + argument + "` is NULL"; }

pd_layout layout_of(int type, const Shape& shape) {
  pd_layout layout{};
  layout.type = type;
  layout.dimensions = static_cast<int>(shape.size());
  std::ranges::copy(shape, layout.shape);
  return layout;
}

/// Notes each name, and stops at "stop".
int note_array(void* names, const char* name, const pd_layout* layout) {
  static_cast<std::vector<std::string>*>(names)->push_back(name + (":" + std::to_string(layout->shape[0])));
  return std::strcmp(name, "stop") == 0 ? 1 : 0;
}

/// A transport for one rank, which notes how it was released.
struct LoneGroup {
  static LoneGroup& of(void* context) { return *static_cast<LoneGroup*>(context); }

  std::array<std::int64_t, 2> least{};
  std::vector<int> releases{};
  pd_group group{
      .context = this,
      .rank = 0,
      .size = 1,
      .all_gather =
          [](void*, const void* own, void* all, size_t size_bytes) {
            std::memcpy(all, own, size_bytes);
            return 0;
          },
      .exchange = [](void*, int, const void*, size_t, int, void*, size_t) { return 1; },
      .start_minimum =
          [](void* context, const int64_t* own) {
            of(context).least = { own[0], own[1] };
            return 0;
          },
      .finish_minimum =
          [](void* context, int, int* has_ended, int64_t* result) {
            *has_ended = 1;
            std::ranges::copy(of(context).least, result);
            return 0;
          },
      .release = [](void* context, int is_in_step) { of(context).releases.push_back(is_in_step); }};
};

/// A test with a new store open.
class CStore : public ::testing::Test {
 protected:
  void SetUp() override { reopen(); }
  void TearDown() override {
    close();
    pd_store_abandon(reader);
  }

  void close() {
    if (store == nullptr) return;
    EXPECT_EQ(pd_store_close(std::exchange(store, nullptr)), PD_OK) << pd_last_error();
  }

  void reopen(const std::string& options = "") {
    close();
    store = pd_store_open(path.c_str(), 0, options.empty() ? nullptr : options.c_str());
    ASSERT_NE(store, nullptr) << pd_last_error();
  }

  void open_reader() {
    reader = pd_store_open(path.c_str(), 0, "readonly");
    ASSERT_NE(reader, nullptr) << pd_last_error();
  }

  long* number(const char* name) { return static_cast<long*>(pd_store_create(store, name, sizeof(long))); }

  long stored(const char* name, std::int64_t version) {
    long value = -1;
    EXPECT_EQ(pd_store_get(store, name, version, &value, sizeof value), PD_OK) << pd_last_error();
    return value;
  }

  static pd_store_state state_of(pd_store* handle) {
    pd_store_state state{};
    EXPECT_EQ(pd_store_status(handle, &state), PD_OK) << pd_last_error();
    return state;
  }

  /// The event, and the version that it leaves.
  std::pair<int, std::int64_t> wait_after(std::int64_t version, int timeout_ms = -1) {
    const int event = pd_store_wait(reader, &version, timeout_ms);
    return {event, version};
  }

  TempDir dir;
  std::string path = dir / "c.store";
  pd_store* store = nullptr;
  pd_store* reader = nullptr;
};

TEST(CStoreEnums, AgreeWithThoseOfCxx) {
  const std::vector<std::pair<int, std::string_view>> types = {
      {PD_BYTES, "bytes"},     {PD_BOOL, "bool"},           {PD_INT8, "int8"},
      {PD_INT16, "int16"},     {PD_INT32, "int32"},         {PD_INT64, "int64"},
      {PD_UINT8, "uint8"},     {PD_UINT16, "uint16"},       {PD_UINT32, "uint32"},
      {PD_UINT64, "uint64"},   {PD_FLOAT16, "float16"},     {PD_FLOAT32, "float32"},
      {PD_FLOAT64, "float64"}, {PD_COMPLEX64, "complex64"}, {PD_COMPLEX128, "complex128"}};
  for (const auto& [type, name] : types) EXPECT_EQ(name_of(static_cast<ElementType>(type)), name);
  static_assert(PD_EVENT_VERSION == static_cast<int>(StoreEvent::Kind::version));
  static_assert(PD_EVENT_FINISHED == static_cast<int>(StoreEvent::Kind::finished));
  static_assert(PD_EVENT_DIED == static_cast<int>(StoreEvent::Kind::died));
  static_assert(PD_EVENT_TIMEOUT == static_cast<int>(StoreEvent::Kind::timeout));
  static_assert(PD_EVENT_REWOUND == static_cast<int>(StoreEvent::Kind::rewound));
  static_assert(PD_WRITER_RUNNING == static_cast<int>(WriterState::running));
  static_assert(PD_WRITER_FINISHED == static_cast<int>(WriterState::finished));
  static_assert(PD_WRITER_DIED == static_cast<int>(WriterState::died));
  static_assert(PD_COLLECTED == static_cast<int>(ErrorCode::collected));
  static_assert(PD_MAX_DIMENSIONS == ArrayLayout::max_dimensions);
}

TEST_F(CStore, OpenSaysWhyItFailed) {
  const std::string other = dir / "other";
  EXPECT_TRUE(failed(pd_store_open(other.c_str(), 0, "colour=blue"), PD_INVALID_ARGUMENT, "colour"));
  EXPECT_TRUE(failed(pd_store_open(other.c_str(), -1, nullptr), PD_INVALID_ARGUMENT, "no rank -1"));
  EXPECT_TRUE(failed(pd_store_open(other.c_str(), 0, "readonly"), PD_NOT_FOUND, other));
  EXPECT_TRUE(failed(pd_store_open(path.c_str(), 1, "readonly"), PD_NOT_FOUND, "no rank 1"));
  EXPECT_TRUE(failed(pd_store_open(path.c_str(), 0, nullptr), PD_LOCKED, path));
  std::ofstream(other) << "a letter";
  EXPECT_TRUE(failed(pd_store_open(other.c_str(), 0, nullptr), PD_NOT_A_HEAP, other));
}

TEST_F(CStore, CreateGivesZerosAndThenTheLatestSnapshot) {
  EXPECT_EQ(pd_store_latest(store), 0);
  long* const count = number("count");
  EXPECT_EQ(*count, 0);
  *count = 7;
  EXPECT_EQ(pd_store_snapshot(store), 1);
  *count = 8;
  reopen();
  EXPECT_EQ(pd_store_latest(store), 1);
  EXPECT_TRUE(failed(pd_store_create(store, "count", 3), PD_SCHEMA_MISMATCH, "'count'"));
  EXPECT_TRUE(failed(pd_store_create(store, "", 3), PD_INVALID_ARGUMENT, "1 to 255 bytes"));
  EXPECT_TRUE(failed(pd_store_create(store, "vast", SIZE_MAX), PD_INVALID_ARGUMENT, "limit"));
  EXPECT_EQ(*number("count"), 7);
}

TEST_F(CStore, ArrayThatMemoryCannotHoldIsNamedAndTheStoreGoesOn) {
  close();
  EXPECT_TRUE(succeeds_in_child([&] {
    reopen();
    rlim_t used_pages = 0;
    std::ifstream("/proc/self/statm") >> used_pages;
    const rlim_t limit_bytes = used_pages * static_cast<rlim_t>(::getpagesize()) + (1UL << 30);
    const rlimit limit{limit_bytes, limit_bytes};
    return ::setrlimit(RLIMIT_AS, &limit) == 0 &&
           failed(pd_store_create(store, "vast", 1UL << 40), PD_OUT_OF_MEMORY, "the array 'vast'") &&
           number("vast") != nullptr && pd_store_snapshot(store) == 1;
  }));
}

TEST_F(CStore, LayoutComesBackAsItWasGivenInCAndInCxx) {
  pd_layout given = layout_of(PD_FLOAT32, {2, 3});
  ASSERT_NE(pd_store_create_array(store, "whole", &given), nullptr);
  given.global_offset[0] = 4;
  given.global_shape[0] = 6;
  given.global_shape[1] = 3;
  given.is_column_major = 1;
  ASSERT_NE(pd_store_create_array(store, "part", &given), nullptr);
  ASSERT_EQ(pd_store_snapshot(store), 1);

  pd_layout found{};
  size_t size_bytes = 0;
  ASSERT_EQ(pd_store_layout(store, "part", 1, &found, nullptr), PD_OK);
  EXPECT_THAT(found, FieldsAre(PD_FLOAT32, 2, ::testing::ElementsAreArray(given.shape),
                               ::testing::ElementsAreArray(given.global_offset),
                               ::testing::ElementsAreArray(given.global_shape), 1));
  ASSERT_EQ(pd_store_layout(store, "part", 1, nullptr, &size_bytes), PD_OK);
  EXPECT_EQ(size_bytes, 24U);
  EXPECT_TRUE(failed(pd_store_layout(store, "none", 1, &found, nullptr), PD_NOT_FOUND, "'none'"));
  const Store in_cxx = Store::open(path, 0, "readonly");
  EXPECT_EQ(in_cxx.layout("part", 1), (ArrayLayout{ElementType::float32, {2, 3}, {4, 0}, {6, 3}, true}));
  EXPECT_EQ(in_cxx.layout("whole", 1).to_string(), "float32[2, 3]");
}

TEST_F(CStore, BadLayoutsAreRefused) {
  const auto is_refused = [&](const pd_layout& layout, std::string_view cause) {
    return failed(pd_store_create_array(store, "a", &layout), PD_INVALID_ARGUMENT, cause);
  };
  EXPECT_TRUE(is_refused(layout_of(0, {1}), "type 0"));
  EXPECT_TRUE(is_refused(layout_of(256 + PD_INT8, {1}), "type 259"));
  EXPECT_TRUE(is_refused(layout_of(PD_INT8, {1ULL << 32, 1ULL << 32}), "limit"));
  pd_layout layout = layout_of(PD_INT8, {4});
  layout.global_shape[0] = 3;
  EXPECT_TRUE(is_refused(layout, "outside its global shape"));
  for (const int dimensions : {-1, PD_MAX_DIMENSIONS + 1}) {
    layout.dimensions = dimensions;
    EXPECT_TRUE(is_refused(layout, "0 to 32 dimensions"));
  }
}

TEST_F(CStore, AttachReadsTheLatestVersionIntoTheProgramsMemory) {
  std::array<std::int32_t, 3> own = {1, 2, 3};
  const pd_layout layout = layout_of(PD_INT32, {3});
  EXPECT_TRUE(failed(pd_store_attach(store, "own", &layout, own.data(), 8), PD_INVALID_ARGUMENT, "12 bytes"));
  ASSERT_EQ(pd_store_attach(store, "own", &layout, own.data(), sizeof own), PD_OK);
  EXPECT_TRUE(failed(pd_store_attach(store, "own", &layout, own.data(), sizeof own), PD_ALREADY_EXISTS));
  ASSERT_EQ(pd_store_snapshot(store), 1);
  reopen();
  own = {};
  ASSERT_EQ(pd_store_attach(store, "own", nullptr, own.data(), sizeof own), PD_OK);
  EXPECT_THAT(own, ElementsAre(1, 2, 3));
  close();
}

TEST_F(CStore, PutChangesOnlyOneArrayAndRemoveDropsOne) {
  reopen("keep=all");
  *number("a") = *number("b") = 1;
  ASSERT_EQ(pd_store_snapshot(store), 1);
  *number("a") = *number("b") = 2;
  EXPECT_EQ(pd_store_put(store, "a"), 2);
  const long three = 3;
  EXPECT_EQ(pd_store_put_data(store, "c", nullptr, &three, sizeof three), 3);
  EXPECT_THAT((std::array{stored("a", 3), stored("b", 3), stored("c", 3)}), ElementsAre(2, 1, 3));

  const pd_layout pair = layout_of(PD_INT64, {2});
  EXPECT_TRUE(
      gave_minus_one(pd_store_put_data(store, "d", &pair, &three, 8), PD_INVALID_ARGUMENT, "16 bytes"));
  EXPECT_TRUE(gave_minus_one(pd_store_put_data(store, "a", nullptr, &three, 8), PD_ALREADY_EXISTS, "'a'"));
  EXPECT_TRUE(gave_minus_one(pd_store_put(store, "none"), PD_NOT_FOUND, "'none'"));
  EXPECT_TRUE(failed(pd_store_remove(store, "none"), PD_NOT_FOUND, "'none'"));
  ASSERT_EQ(pd_store_remove(store, "a"), PD_OK);
  ASSERT_EQ(pd_store_snapshot(store), 4);
  EXPECT_TRUE(failed(pd_store_layout(store, "a", 4, nullptr, nullptr), PD_NOT_FOUND, "'a'"));
  EXPECT_EQ(stored("a", 3), 2);
}

TEST_F(CStore, AttributesGoToTheNextVersionThatIsMadeAndNoFurther) {
  ASSERT_EQ(pd_store_set_int(store, "step", 1), PD_OK);
  ASSERT_EQ(pd_store_set_int(store, "step", INT64_MIN), PD_OK);
  ASSERT_EQ(pd_store_set_double(store, "time", 0.25), PD_OK);
  ASSERT_EQ(pd_store_set_text(store, "note", "warm"), PD_OK);
  const std::string vast(Store::max_attribute_bytes, 'x');
  EXPECT_TRUE(failed(pd_store_set_text(store, "note", vast.c_str()), PD_INVALID_ARGUMENT, "at most"));
  EXPECT_TRUE(failed(pd_store_set_int(store, "", 1), PD_INVALID_ARGUMENT, "1 to 255 bytes"));
  ASSERT_TRUE(gave_minus_one(pd_store_put(store, "none"), PD_NOT_FOUND));
  ASSERT_EQ(pd_store_snapshot(store), 1);
  ASSERT_EQ(pd_store_snapshot(store), 2);

  std::int64_t whole = 0;
  double real = 0;
  std::array<char, 5> text{'?', '?', '?', '?', '?'};
  EXPECT_EQ(pd_store_get_int(store, "step", 1, &whole), PD_OK);
  EXPECT_EQ(whole, INT64_MIN);
  EXPECT_EQ(pd_store_get_double(store, "time", 1, &real), PD_OK);
  EXPECT_EQ(real, 0.25);
  EXPECT_EQ(pd_store_get_double(store, "step", 1, &real), PD_OK);
  EXPECT_EQ(real, -0x1p63);
  EXPECT_TRUE(
      failed(pd_store_get_text(store, "note", 1, text.data(), 4), PD_INVALID_ARGUMENT, "needs 5 bytes"));
  EXPECT_THAT(text, Each('?'));
  ASSERT_EQ(pd_store_get_text(store, "note", 1, text.data(), 5), PD_OK);
  EXPECT_STREQ(text.data(), "warm");
  EXPECT_TRUE(failed(pd_store_get_int(store, "time", 1, &whole), PD_SCHEMA_MISMATCH, "not an integer"));
  EXPECT_TRUE(failed(pd_store_get_double(store, "note", 1, &real), PD_SCHEMA_MISMATCH, "not a number"));
  EXPECT_TRUE(failed(pd_store_get_text(store, "step", 1, text.data(), 5), PD_SCHEMA_MISMATCH, "not a text"));
  EXPECT_TRUE(failed(pd_store_get_int(store, "step", 2, &whole), PD_NOT_FOUND, "no attribute 'step'"));
}

TEST_F(CStore, ReadsSayWhatIsMissing) {
  auto* const letters = static_cast<char*>(pd_store_create(store, "letters", 8));
  std::iota(letters, letters + 8, 'a');
  for (int version = 1; version <= 3; ++version) ASSERT_EQ(pd_store_snapshot(store), version);
  std::array<char, 9> out{};
  ASSERT_EQ(pd_store_read(store, "letters", 2, 5, out.data(), 3), PD_OK);
  EXPECT_STREQ(out.data(), "fgh");
  EXPECT_TRUE(failed(pd_store_read(store, "letters", 2, 6, out.data(), 3), PD_INVALID_ARGUMENT, "'letters'"));
  EXPECT_TRUE(failed(pd_store_read(store, "letters", 2, UINT64_MAX, out.data(), 3), PD_INVALID_ARGUMENT));
  EXPECT_TRUE(
      failed(pd_store_get(store, "letters", 2, out.data(), 9), PD_SCHEMA_MISMATCH, "8 bytes and not 9"));
  EXPECT_TRUE(failed(pd_store_get(store, "letters", 1, out.data(), 8), PD_COLLECTED, "versions 2 to 3"));
  EXPECT_TRUE(failed(pd_store_get(store, "letters", 4, out.data(), 8), PD_NOT_FOUND, "no version 4"));
  EXPECT_TRUE(failed(pd_store_get(store, "digits", 3, out.data(), 8), PD_NOT_FOUND, "no array 'digits'"));
  EXPECT_STREQ(out.data(), "fgh");
}

TEST_F(CStore, ViewOutlastsCollectionUntilItIsGivenBack) {
  // Each version fills a file, which collection would use again.
  constexpr size_t large_bytes = 4 << 20;
  void* const array = pd_store_create(store, "a", large_bytes);
  std::memset(array, 1, large_bytes);
  ASSERT_EQ(pd_store_snapshot(store), 1);
  size_t size_bytes = 0;
  const void* const view = pd_store_view(store, "a", 1, &size_bytes);
  ASSERT_EQ(size_bytes, large_bytes);
  for (int version = 2; version <= 5; ++version) {
    std::memset(array, version, large_bytes);
    ASSERT_EQ(pd_store_snapshot(store), version);
  }
  EXPECT_TRUE(failed(pd_store_view(store, "a", 1, nullptr), PD_COLLECTED));
  std::memset(array, 1, large_bytes);
  EXPECT_EQ(std::memcmp(view, array, large_bytes), 0);
  EXPECT_EQ(pd_store_unview(store, view), PD_OK);
  EXPECT_TRUE(failed(pd_store_unview(store, view), PD_INVALID_ARGUMENT, "not a view"));
  EXPECT_NE(pd_store_view(store, "a", 5, nullptr), nullptr);
}

TEST_F(CStore, EmptyArraysAreNoFailure) {
  EXPECT_NE(pd_store_create(store, "created", 0), nullptr);
  EXPECT_EQ(pd_store_attach(store, "attached", nullptr, nullptr, 0), PD_OK);
  ASSERT_EQ(pd_store_snapshot(store), 1);
  ASSERT_EQ(pd_store_put_data(store, "put", nullptr, nullptr, 0), 2);
  for (const char* name : {"created", "attached", "put"}) {
    EXPECT_EQ(pd_store_get(store, name, 2, nullptr, 0), PD_OK);
    size_t size_bytes = 1;
    const void* const view = pd_store_view(store, name, 2, &size_bytes);
    EXPECT_NE(view, nullptr);
    EXPECT_EQ(size_bytes, 0U);
    EXPECT_EQ(pd_store_unview(store, view), PD_OK);
  }
}

TEST_F(CStore, ListGoesByNameUntilItIsStopped) {
  for (const char* name : {"unseen", "stop", "b", "a"}) pd_store_create(store, name, std::strlen(name));
  ASSERT_EQ(pd_store_snapshot(store), 1);
  std::vector<std::string> names;
  EXPECT_EQ(pd_store_list(store, 1, note_array, &names), PD_OK);
  EXPECT_TRUE(failed(pd_store_list(store, 2, note_array, &names), PD_NOT_FOUND, "no version 2"));
  EXPECT_THAT(names, ElementsAre("a:1", "b:1", "stop:4"));
}

TEST_F(CStore, WaitTellsOfVersionsAndOfTheWritersEnd) {
  open_reader();
  EXPECT_THAT(wait_after(0, 0), FieldsAre(PD_EVENT_TIMEOUT, 0));
  std::thread writer([&] { EXPECT_EQ(pd_store_snapshot(store), 1); });
  EXPECT_THAT(wait_after(0), FieldsAre(PD_EVENT_VERSION, 1));
  writer.join();
  EXPECT_THAT(wait_after(1, 1), FieldsAre(PD_EVENT_TIMEOUT, 1));
  EXPECT_EQ(state_of(reader).writer, PD_WRITER_RUNNING);
  pd_store_abandon(std::exchange(store, nullptr));
  EXPECT_THAT(wait_after(1), FieldsAre(PD_EVENT_DIED, 1));
  EXPECT_EQ(state_of(reader).writer, PD_WRITER_DIED);
  reopen();
  close();
  EXPECT_THAT(wait_after(1), FieldsAre(PD_EVENT_FINISHED, 1));
  EXPECT_EQ(state_of(reader).writer, PD_WRITER_FINISHED);
}

TEST_F(CStore, ReaderHoldsItsVersionUntilRelease) {
  *number("a") = 5;
  ASSERT_EQ(pd_store_snapshot(store), 1);
  open_reader();
  ASSERT_EQ(pd_store_latest(reader), 1);
  for (int version = 2; version <= 4; ++version) ASSERT_EQ(pd_store_snapshot(store), version);
  long value = 0;
  EXPECT_EQ(pd_store_get(reader, "a", 1, &value, sizeof value), PD_OK);
  EXPECT_EQ(value, 5);
  EXPECT_EQ(pd_store_release(reader), PD_OK);
  EXPECT_TRUE(failed(pd_store_get(reader, "a", 1, &value, sizeof value), PD_COLLECTED));
}

TEST_F(CStore, ReaderCannotWrite) {
  open_reader();
  long value = 0;
  EXPECT_TRUE(failed(pd_store_create(reader, "a", 8), PD_READONLY, "reading only"));
  EXPECT_TRUE(failed(pd_store_attach(reader, "a", nullptr, &value, sizeof value), PD_READONLY));
  EXPECT_TRUE(failed(pd_store_remove(reader, "a"), PD_READONLY));
  EXPECT_TRUE(failed(pd_store_finished_with(reader, "a"), PD_READONLY));
  EXPECT_TRUE(failed(pd_store_sync(reader), PD_READONLY));
  EXPECT_TRUE(gave_minus_one(pd_store_snapshot(reader), PD_READONLY));
  EXPECT_TRUE(gave_minus_one(pd_store_put(reader, "a"), PD_READONLY));
  EXPECT_TRUE(gave_minus_one(pd_store_put_data(reader, "a", nullptr, &value, sizeof value), PD_READONLY));
  EXPECT_EQ(pd_store_close(std::exchange(reader, nullptr)), PD_OK);
}

TEST_F(CStore, SyncMakesAStagedSnapshotDurableAndStatusSaysSo) {
  reopen("stage=64KiB");
  ASSERT_NE(pd_store_create(store, "a", 8192), nullptr);
  ASSERT_EQ(pd_store_snapshot(store), 1);
  ASSERT_EQ(pd_store_sync(store), PD_OK);
  const pd_store_state state = state_of(store);
  EXPECT_THAT((std::array{state.oldest, state.durable, state.taken, state.mirrored}), Each(1));
  EXPECT_THAT((std::array{state.cut_off, state.archived}), Each(0));
  EXPECT_THAT((std::array{state.rank, state.ranks, state.buddy, state.buddy_is_remote}),
              ElementsAre(0, 0, -1, 0));
  EXPECT_EQ(state.staged_bytes, 8192U);
  EXPECT_GT(state.written_bytes, 8192U);
}

TEST_F(CStore, WrongHintCostsNoData) {
  long* const value = number("a");
  EXPECT_EQ(pd_store_finished_with(store, "a"), PD_OK);
  EXPECT_TRUE(failed(pd_store_finished_with(store, "none"), PD_NOT_FOUND, "'none'"));
  *value = 9;
  ASSERT_EQ(pd_store_snapshot(store), 1);
  EXPECT_EQ(stored("a", 1), 9);
}

TEST_F(CStore, GroupIsReleasedOnceHoweverTheOpenEnds) {
  close();
  LoneGroup lone;
  store = pd_store_open_group(path.c_str(), &lone.group, nullptr);
  ASSERT_EQ(pd_store_snapshot(store), 1);
  EXPECT_EQ(state_of(store).ranks, 1);
  close();
  EXPECT_TRUE(failed(pd_store_open_group(nullptr, &lone.group, nullptr), PD_INVALID_ARGUMENT, "path"));
  EXPECT_TRUE(
      failed(pd_store_open_group(path.c_str(), &lone.group, "readonly"), PD_INVALID_ARGUMENT, "writers"));
  pd_store_abandon(pd_store_open_group(path.c_str(), &lone.group, nullptr));
  lone.group.exchange = nullptr;
  EXPECT_TRUE(failed(pd_store_open_group(path.c_str(), &lone.group, nullptr), PD_INVALID_ARGUMENT, "group"));
  EXPECT_THAT(lone.releases, ElementsAre(1, 1, 1, 0, 0));
}

TEST_F(CStore, ForkedChildIsRefusedAndLeavesTheParentsStoreAlone) {
  EXPECT_TRUE(succeeds_in_child([&] {
    return gave_minus_one(pd_store_snapshot(store), PD_FORKED) && failed(pd_store_close(store), PD_FORKED);
  }));
  EXPECT_EQ(pd_store_snapshot(store), 1);
}

TEST_F(CStore, EveryCallRefusesANullStore) {
  const auto is_refused = [](auto result) { return failed(result, PD_INVALID_ARGUMENT, null_text("store")); };
  const auto gives_none = [](std::int64_t result) {
    return gave_minus_one(result, PD_INVALID_ARGUMENT, null_text("store"));
  };
  const pd_layout layout = layout_of(PD_INT64, {});
  std::int64_t whole = 0;
  double real = 0;
  char text = 0;
  pd_store_state state{};
  pd_store_abandon(nullptr);
  EXPECT_TRUE(is_refused(pd_store_close(nullptr)));
  EXPECT_TRUE(is_refused(pd_store_create(nullptr, "a", 8)));
  EXPECT_TRUE(is_refused(pd_store_create_array(nullptr, "a", &layout)));
  EXPECT_TRUE(is_refused(pd_store_attach(nullptr, "a", &layout, &whole, 8)));
  EXPECT_TRUE(is_refused(pd_store_remove(nullptr, "a")));
  EXPECT_TRUE(gives_none(pd_store_snapshot(nullptr)));
  EXPECT_TRUE(gives_none(pd_store_put(nullptr, "a")));
  EXPECT_TRUE(gives_none(pd_store_put_data(nullptr, "a", &layout, &whole, 8)));
  EXPECT_TRUE(is_refused(pd_store_set_int(nullptr, "k", 1)));
  EXPECT_TRUE(is_refused(pd_store_set_double(nullptr, "k", 1)));
  EXPECT_TRUE(is_refused(pd_store_set_text(nullptr, "k", "v")));
  EXPECT_TRUE(is_refused(pd_store_finished_with(nullptr, "a")));
  EXPECT_TRUE(is_refused(pd_store_sync(nullptr)));
  EXPECT_TRUE(gives_none(pd_store_latest(nullptr)));
  EXPECT_TRUE(is_refused(pd_store_get(nullptr, "a", 1, &whole, 8)));
  EXPECT_TRUE(is_refused(pd_store_read(nullptr, "a", 1, 0, &whole, 8)));
  EXPECT_TRUE(is_refused(pd_store_view(nullptr, "a", 1, nullptr)));
  EXPECT_TRUE(is_refused(pd_store_unview(nullptr, &whole)));
  EXPECT_TRUE(is_refused(pd_store_layout(nullptr, "a", 1, nullptr, nullptr)));
  EXPECT_TRUE(is_refused(pd_store_list(nullptr, 1, note_array, nullptr)));
  EXPECT_TRUE(is_refused(pd_store_get_int(nullptr, "k", 1, &whole)));
  EXPECT_TRUE(is_refused(pd_store_get_double(nullptr, "k", 1, &real)));
  EXPECT_TRUE(is_refused(pd_store_get_text(nullptr, "k", 1, &text, 1)));
  EXPECT_TRUE(gives_none(pd_store_wait(nullptr, &whole, 0)));
  EXPECT_TRUE(is_refused(pd_store_release(nullptr)));
  EXPECT_TRUE(is_refused(pd_store_status(nullptr, &state)));
}

TEST_F(CStore, OtherNullArgumentsAreRefusedByName) {
  const auto lacks = [](const char* argument, auto result) {
    return failed(result, PD_INVALID_ARGUMENT, null_text(argument));
  };
  const auto gives_none_for = [](const char* argument, std::int64_t result) {
    return gave_minus_one(result, PD_INVALID_ARGUMENT, null_text(argument));
  };
  number("a");
  pd_store_set_int(store, "whole", 1);
  pd_store_set_text(store, "text", "");
  ASSERT_EQ(pd_store_snapshot(store), 1);
  const pd_layout layout = layout_of(PD_INT64, {});
  std::int64_t whole = 0;
  double real = 0;
  char text = 0;
  EXPECT_TRUE(lacks("path", pd_store_open(nullptr, 0, nullptr)));
  EXPECT_TRUE(lacks("group", pd_store_open_group(path.c_str(), nullptr, nullptr)));
  EXPECT_TRUE(lacks("name", pd_store_create(store, nullptr, 8)));
  EXPECT_TRUE(lacks("name", pd_store_create_array(store, nullptr, &layout)));
  EXPECT_TRUE(lacks("layout", pd_store_create_array(store, "b", nullptr)));
  EXPECT_TRUE(lacks("name", pd_store_attach(store, nullptr, &layout, &whole, 8)));
  EXPECT_TRUE(lacks("memory", pd_store_attach(store, "b", &layout, nullptr, 8)));
  EXPECT_TRUE(lacks("name", pd_store_remove(store, nullptr)));
  EXPECT_TRUE(gives_none_for("name", pd_store_put(store, nullptr)));
  EXPECT_TRUE(gives_none_for("name", pd_store_put_data(store, nullptr, &layout, &whole, 8)));
  EXPECT_TRUE(gives_none_for("data", pd_store_put_data(store, "b", &layout, nullptr, 8)));
  EXPECT_TRUE(lacks("key", pd_store_set_int(store, nullptr, 1)));
  EXPECT_TRUE(lacks("key", pd_store_set_double(store, nullptr, 1)));
  EXPECT_TRUE(lacks("key", pd_store_set_text(store, nullptr, "v")));
  EXPECT_TRUE(lacks("value", pd_store_set_text(store, "k", nullptr)));
  EXPECT_TRUE(lacks("name", pd_store_finished_with(store, nullptr)));
  EXPECT_TRUE(lacks("name", pd_store_get(store, nullptr, 1, &whole, 8)));
  EXPECT_TRUE(lacks("out", pd_store_get(store, "a", 1, nullptr, 8)));
  EXPECT_TRUE(lacks("name", pd_store_read(store, nullptr, 1, 0, &whole, 8)));
  EXPECT_TRUE(lacks("out", pd_store_read(store, "a", 1, 0, nullptr, 8)));
  EXPECT_TRUE(lacks("name", pd_store_view(store, nullptr, 1, nullptr)));
  EXPECT_TRUE(failed(pd_store_unview(store, nullptr), PD_INVALID_ARGUMENT, "not a view"));
  EXPECT_TRUE(lacks("name", pd_store_layout(store, nullptr, 1, nullptr, nullptr)));
  EXPECT_TRUE(lacks("visit", pd_store_list(store, 1, nullptr, nullptr)));
  EXPECT_TRUE(lacks("key", pd_store_get_int(store, nullptr, 1, &whole)));
  EXPECT_TRUE(lacks("value", pd_store_get_int(store, "whole", 1, nullptr)));
  EXPECT_TRUE(lacks("key", pd_store_get_double(store, nullptr, 1, &real)));
  EXPECT_TRUE(lacks("value", pd_store_get_double(store, "whole", 1, nullptr)));
  EXPECT_TRUE(lacks("key", pd_store_get_text(store, nullptr, 1, &text, 1)));
  EXPECT_TRUE(lacks("value", pd_store_get_text(store, "text", 1, nullptr, 1)));
  EXPECT_TRUE(gives_none_for("version", pd_store_wait(store, nullptr, 0)));
  EXPECT_TRUE(lacks("state", pd_store_status(store, nullptr)));
  EXPECT_EQ(pd_store_latest(store), 1);
}

}  // namespace
}  // namespace perdure::testing
