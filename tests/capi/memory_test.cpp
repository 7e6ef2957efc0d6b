// Blocks, roots and upkeep.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <vector>

#include "capi/fixture.hpp"

namespace perdure::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

std::vector<std::string> describe_roots(pd_heap* heap) {
  std::vector<std::string> lines;
  const auto add = [](void* context, const pd_root_info* root) {
    std::string line = std::string(root->name) + " v" + std::to_string(root->version);
    if (root->is_container != 0) {
      line.append(" ").append(root->type);
    } else {
      line.append(root->memory == PD_MARKED ? " marked " : " watched ")
          .append(std::to_string(root->size_bytes));
    }
    static_cast<std::vector<std::string>*>(context)->push_back(line);
    return 0;
  };
  EXPECT_EQ(pd_list_roots(heap, add, &lines), PD_OK);
  return lines;
}

TEST_F(CApi, ABlockLinkedToARootSurvives) {
  const auto text = [&] { return static_cast<char**>(pd_root(heap, "text", sizeof(char*))); };
  ASSERT_EQ(pd_write_begin(heap), PD_OK);
  ASSERT_EQ(*text(), nullptr);
  *text() = static_cast<char*>(pd_alloc(heap, 6));
  std::memcpy(*text(), "hello", 6);
  ASSERT_EQ(pd_write_end(heap), PD_OK);
  reopen();
  EXPECT_STREQ(*text(), "hello");
}

TEST_F(CApi, DeclaredWritesToMarkedMemorySurvive) {
  const auto link = [&] { return static_cast<long**>(pd_root_marked(heap, "link", sizeof(long*))); };
  ASSERT_EQ(pd_write_begin(heap), PD_OK);
  pd_will_write(static_cast<void*>(link()), sizeof(long*));
  *link() = static_cast<long*>(pd_alloc_marked(heap, sizeof(long)));
  **link() = 1;
  ASSERT_EQ(pd_write_end(heap), PD_OK);
  ASSERT_EQ(pd_sync(heap), PD_OK);

  ASSERT_EQ(pd_write_begin(heap), PD_OK);
  pd_will_write(nullptr, 8);
  pd_will_write(*link(), sizeof(long));
  **link() += 1;
  ASSERT_EQ(pd_write_end(heap), PD_OK);
  reopen();
  EXPECT_EQ(**link(), 2);
}

TEST_F(CApi, BlocksAreAlignedAsAsked) {
  for (const size_t alignment : {size_t{64}, size_t{4096}, size_t{2} << 20}) {
    void* block = pd_alloc_aligned(heap, 24, alignment, PD_WATCHED);
    ASSERT_NE(block, nullptr) << pd_last_error();
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0U);
  }
  EXPECT_TRUE(failed(pd_alloc_aligned(heap, 24, 48, PD_WATCHED), PD_INVALID_ARGUMENT, "align"));
  EXPECT_TRUE(failed(pd_alloc_aligned(heap, 24, 64, 2), PD_INVALID_ARGUMENT, "PD_MARKED"));
}

TEST_F(CApi, AFullHeapReturnsNullAndIsUsableAfterAFree) {
  close();
  path = dir / "small.heap";
  reopen("max_size=32MiB");
  constexpr size_t block_bytes = size_t{4} << 20;
  void* last = nullptr;
  while (void* block = pd_alloc(heap, block_bytes)) last = block;
  EXPECT_TRUE(last_error_is(PD_OUT_OF_MEMORY, "max_size"));
  EXPECT_TRUE(failed(pd_alloc(heap, SIZE_MAX), PD_OUT_OF_MEMORY));
  pd_free(heap, last);
  EXPECT_NE(pd_alloc(heap, block_bytes), nullptr);
}

TEST_F(CApi, FreeIgnoresNullAndReportsWhatIsNoBlock) {
  pd_clear_error();
  pd_free(heap, nullptr);
  EXPECT_EQ(pd_last_code(), PD_OK);
  int on_the_stack = 0;
  pd_free(heap, &on_the_stack);
  EXPECT_TRUE(last_error_is(PD_INVALID_ARGUMENT));
}

TEST_F(CApi, ANewRootIsZeroedEvenInReusedMemory) {
  constexpr size_t size = 256;
  std::memset(pd_root(heap, "first", size), 0xff, size);
  ASSERT_EQ(pd_destroy_root(heap, "first"), PD_OK);
  const auto* bytes = static_cast<const char*>(pd_root(heap, "second", size));
  EXPECT_THAT(std::string(bytes, size), Each('\0'));
}

TEST_F(CApi, ARootIsRefusedWithAnotherSizeVersionOrKind) {
  void* root = pd_root_versioned(heap, "state", 16, 3, PD_WATCHED);
  reopen();
  EXPECT_TRUE(failed(pd_root_versioned(heap, "state", 24, 3, PD_WATCHED), PD_SCHEMA_MISMATCH, "state"));
  EXPECT_TRUE(failed(pd_root(heap, "state", 16), PD_SCHEMA_MISMATCH, "version"));
  EXPECT_TRUE(failed(pd_find_root(heap, "state", 16, 4), PD_SCHEMA_MISMATCH));
  EXPECT_TRUE(failed(pd_map_open(heap, "state"), PD_SCHEMA_MISMATCH));
  EXPECT_EQ(pd_find_root(heap, "state", 16, 3), root);
}

TEST_F(CApi, FindingARootDoesNotCreateIt) {
  EXPECT_TRUE(failed(pd_find_root(heap, "absent", 8, 0), PD_NOT_FOUND, "absent"));
  EXPECT_THAT(describe_roots(heap), ElementsAre());
}

TEST_F(CApi, RootsCanBeListedRenamedAndDestroyed) {
  *number("b") = 9;
  pd_root_versioned(heap, "a", 40, 2, PD_MARKED);
  pd_map_open(heap, "c");
  EXPECT_THAT(describe_roots(heap), ElementsAre("a v2 marked 40", "b v0 watched 8", "c v0 perdure::Map"));

  EXPECT_TRUE(failed(pd_rename_root(heap, "b", "a"), PD_ALREADY_EXISTS));
  EXPECT_TRUE(failed(pd_destroy_root(heap, "c"), PD_SCHEMA_MISMATCH));
  EXPECT_EQ(pd_rename_root(heap, "b", "d"), PD_OK);
  EXPECT_EQ(pd_destroy_root(heap, "a"), PD_OK);
  EXPECT_EQ(pd_map_destroy(heap, "c"), PD_OK);
  EXPECT_TRUE(failed(pd_destroy_root(heap, "a"), PD_NOT_FOUND));
  EXPECT_TRUE(failed(pd_map_destroy(heap, "c"), PD_NOT_FOUND));
  reopen();
  EXPECT_THAT(describe_roots(heap), ElementsAre("d v0 watched 8"));
  EXPECT_EQ(*number("d"), 9);
}

TEST_F(CApi, OneSectionCanReplaceARootWithANewVersion) {
  long* old = number("state");
  *old = 6;
  ASSERT_EQ(pd_write_begin(heap), PD_OK);
  ASSERT_EQ(pd_rename_root(heap, "state", "state.old"), PD_OK);
  *static_cast<long*>(pd_root_versioned(heap, "state", 16, 1, PD_WATCHED)) = *old;
  ASSERT_EQ(pd_destroy_root(heap, "state.old"), PD_OK);
  ASSERT_EQ(pd_write_end(heap), PD_OK);
  reopen();
  ASSERT_THAT(describe_roots(heap), ElementsAre("state v1 watched 16"));
  EXPECT_EQ(*static_cast<long*>(pd_find_root(heap, "state", 16, 1)), 6);
}

TEST_F(CApi, StatsFollowTheHeap) {
  const pd_stats before = stats();
  *number("value") = 1;
  ASSERT_EQ(pd_sync(heap), PD_OK);
  const pd_stats after = stats();
  EXPECT_STREQ(after.engine, "checkpoint");
  EXPECT_STREQ(after.medium, "file");
  EXPECT_EQ(std::strlen(after.uuid), 36U);
  EXPECT_GT(after.durable_epoch, before.durable_epoch);
  EXPECT_GT(after.log_written_bytes, before.log_written_bytes);
}

TEST_F(CApi, StatsFillExactlyTheSizeThatTheCallerKnows) {
  struct {
    pd_stats known;
    std::uint64_t future;
  } out;
  std::memset(&out, 0xff, sizeof out);
  ASSERT_EQ(pd_get_stats(heap, &out.known, offsetof(pd_stats, address)), PD_OK);
  EXPECT_EQ(out.known.format_version, 1U);
  EXPECT_EQ(out.known.address, UINT64_MAX);
  ASSERT_EQ(pd_get_stats(heap, &out.known, sizeof out), PD_OK);
  EXPECT_EQ(out.future, 0U);
}

TEST_F(CApi, ABackupHoldsTheStateAtTheCall) {
  const std::string copy = dir / "copy.heap";
  *number("value") = 1;
  ASSERT_EQ(pd_backup(heap, copy.c_str()), PD_OK) << pd_last_error();
  *number("value") = 2;
  EXPECT_TRUE(failed(pd_backup(heap, copy.c_str()), PD_ALREADY_EXISTS));
  path = copy;
  reopen();
  EXPECT_EQ(*number("value"), 1);
}

TEST_F(CApi, CompactFoldsTheLog) {
  std::memset(pd_root(heap, "large", 1 << 20), 1, 1 << 20);
  ASSERT_EQ(pd_sync(heap), PD_OK);
  const std::uint64_t before = stats().log_bytes;
  ASSERT_EQ(pd_compact(heap), PD_OK) << pd_last_error();
  EXPECT_LT(stats().log_bytes, before);
}

TEST_F(CApi, VerifyTellsASoundHeapFromADamagedOne) {
  *number("value") = 1;
  close();
  EXPECT_EQ(pd_verify(path.c_str(), nullptr), PD_OK) << pd_last_error();
  for (const auto& file : std::filesystem::directory_iterator(path)) {
    if (file.is_regular_file()) std::filesystem::resize_file(file, file.file_size() / 2);
  }
  EXPECT_TRUE(failed(pd_verify(path.c_str(), nullptr), PD_DAMAGED, path));
}

}  // namespace
}  // namespace perdure::testing
