#include <pthread.h>

#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <thread>

#include "capi/fixture.hpp"

namespace perdure::testing {
namespace {

int go_on(void* /*context*/, const void* /*key*/, size_t /*key_bytes*/, const void* /*value*/,
          size_t /*value_bytes*/) {
  return 0;
}

bool refuses(int result, const std::string& argument) {
  return failed(result, PD_INVALID_ARGUMENT, "`" + argument + "` is NULL");
}

bool refuses(const void* result, const std::string& argument) {
  return failed(result, PD_INVALID_ARGUMENT, "`" + argument + "` is NULL");
}

TEST_F(CApi, OpenSaysWhyItFailed) {
  const std::string other = dir / "other";
  EXPECT_TRUE(failed(pd_open(other.c_str(), "colour=blue"), PD_INVALID_ARGUMENT, "colour"));
  EXPECT_TRUE(failed(pd_open(other.c_str(), "create=off"), PD_NOT_FOUND, other));
  EXPECT_TRUE(failed(pd_open(path.c_str(), nullptr), PD_LOCKED, path));
  std::ofstream(other) << "a letter";
  EXPECT_TRUE(failed(pd_open(other.c_str(), nullptr), PD_NOT_A_HEAP, other));
}

TEST_F(CApi, LastErrorOutlastsSuccessUntilItIsCleared) {
  ASSERT_EQ(pd_sync(nullptr), PD_INVALID_ARGUMENT);
  ASSERT_EQ(pd_sync(heap), PD_OK);
  EXPECT_EQ(pd_last_code(), PD_INVALID_ARGUMENT);
  pd_clear_error();
  EXPECT_EQ(pd_last_code(), PD_OK);
  EXPECT_STREQ(pd_last_error(), "");
}

TEST_F(CApi, EachThreadHasItsOwnLastError) {
  ASSERT_EQ(pd_sync(nullptr), PD_INVALID_ARGUMENT);
  std::thread([&] {
    EXPECT_EQ(pd_last_code(), PD_OK);
    EXPECT_STREQ(pd_last_error(), "");
    EXPECT_TRUE(failed(pd_write_end(heap), PD_MISUSE));
  }).join();
  EXPECT_TRUE(last_error_is(PD_INVALID_ARGUMENT, "`heap` is NULL"));
}

TEST_F(CApi, NullHeapIsRefused) {
  pd_stats out{};
  EXPECT_TRUE(refuses(pd_sync(nullptr), "heap"));
  EXPECT_TRUE(refuses(pd_close(nullptr), "heap"));
  EXPECT_TRUE(refuses(pd_write_begin(nullptr), "heap"));
  EXPECT_TRUE(refuses(pd_write_end(nullptr), "heap"));
  EXPECT_TRUE(refuses(pd_current_section(nullptr), "heap"));
  EXPECT_TRUE(refuses(pd_write_join(nullptr, nullptr), "heap"));
  EXPECT_TRUE(refuses(pd_alloc(nullptr, 8), "heap"));
  EXPECT_TRUE(refuses(pd_root(nullptr, "name", 8), "heap"));
  EXPECT_TRUE(refuses(pd_find_root(nullptr, "name", 8, 0), "heap"));
  EXPECT_TRUE(refuses(pd_rename_root(nullptr, "from", "to"), "heap"));
  EXPECT_TRUE(refuses(pd_destroy_root(nullptr, "name"), "heap"));
  EXPECT_TRUE(refuses(pd_map_open(nullptr, "name"), "heap"));
  EXPECT_TRUE(refuses(pd_map_destroy(nullptr, "name"), "heap"));
  EXPECT_TRUE(refuses(pd_get_stats(nullptr, &out, sizeof out), "heap"));
  EXPECT_TRUE(refuses(pd_backup(nullptr, "copy"), "heap"));
  EXPECT_TRUE(refuses(pd_compact(nullptr), "heap"));
  pd_free(nullptr, &out);
  EXPECT_TRUE(refuses(pd_last_code(), "heap"));
}

TEST_F(CApi, OtherNullArgumentsAreRefusedByName) {
  EXPECT_TRUE(refuses(pd_open(nullptr, nullptr), "path"));
  EXPECT_TRUE(refuses(pd_verify(nullptr, nullptr), "path"));
  EXPECT_TRUE(refuses(pd_write_join(heap, nullptr), "section"));
  EXPECT_TRUE(refuses(pd_root(heap, nullptr, 8), "name"));
  EXPECT_TRUE(refuses(pd_find_root(heap, nullptr, 8, 0), "name"));
  EXPECT_TRUE(refuses(pd_rename_root(heap, nullptr, "to"), "from"));
  EXPECT_TRUE(refuses(pd_rename_root(heap, "from", nullptr), "to"));
  EXPECT_TRUE(refuses(pd_destroy_root(heap, nullptr), "name"));
  EXPECT_TRUE(refuses(pd_list_roots(heap, nullptr, nullptr), "visit"));
  EXPECT_TRUE(refuses(pd_get_stats(heap, nullptr, 8), "stats"));
  EXPECT_TRUE(refuses(pd_backup(heap, nullptr), "destination"));
  EXPECT_TRUE(refuses(pd_mutex_lock(nullptr), "mutex"));
  EXPECT_TRUE(refuses(pd_mutex_trylock(nullptr), "mutex"));
  EXPECT_TRUE(refuses(pd_mutex_unlock(nullptr), "mutex"));
}

TEST_F(CApi, NullMapArgumentsAreRefusedByName) {
  pd_map* map = pd_map_open(heap, "map");
  size_t size = 0;
  int swapped = 0;
  EXPECT_TRUE(refuses(pd_map_open(heap, nullptr), "name"));
  EXPECT_TRUE(refuses(pd_map_put(nullptr, "k", 1, "v", 1), "map"));
  EXPECT_TRUE(refuses(pd_map_put(map, nullptr, 1, "v", 1), "key"));
  EXPECT_TRUE(refuses(pd_map_put(map, "k", 1, nullptr, 1), "value"));
  EXPECT_TRUE(refuses(pd_map_get(nullptr, "k", 1, &size), "map"));
  EXPECT_TRUE(refuses(pd_map_get_into(map, "k", 1, nullptr, 1, &size), "buffer"));
  EXPECT_TRUE(refuses(pd_map_get_into(map, "k", 1, nullptr, 0, nullptr), "value_bytes"));
  EXPECT_TRUE(refuses(pd_map_del(map, nullptr, 1), "key"));
  EXPECT_TRUE(refuses(pd_map_compare_and_swap(map, "k", 1, nullptr, 1, "v", 1, &swapped), "expected"));
  EXPECT_TRUE(refuses(pd_map_compare_and_swap(map, "k", 1, nullptr, 0, "v", 1, nullptr), "swapped"));
  EXPECT_TRUE(refuses(pd_map_scan(map, nullptr, 0, nullptr, nullptr), "visit"));
  EXPECT_TRUE(refuses(pd_map_reverse_scan(map, nullptr, 1, go_on, nullptr), "from"));
  EXPECT_TRUE(refuses(pd_map_size(map, nullptr), "count"));
  std::uint64_t count = 1;
  EXPECT_EQ(pd_map_size(map, &count), PD_OK);
  EXPECT_EQ(count, 0U);
}

TEST_F(CApi, CallsFailInAForkedChildAndTheParentGoesOn) {
  pd_map* map = pd_map_open(heap, "map");
  *number("number") = 7;
  pd_stats out{};
  EXPECT_TRUE(succeeds_in_child([&] { return failed(pd_write_begin(heap), PD_FORKED); }));
  EXPECT_TRUE(succeeds_in_child([&] { return failed(pd_sync(heap), PD_FORKED); }));
  EXPECT_TRUE(succeeds_in_child([&] { return failed(pd_alloc(heap, 8), PD_FORKED); }));
  EXPECT_TRUE(succeeds_in_child([&] { return failed(number("number"), PD_FORKED); }));
  EXPECT_TRUE(succeeds_in_child([&] { return failed(pd_get_stats(heap, &out, sizeof out), PD_FORKED); }));
  EXPECT_TRUE(succeeds_in_child([&] { return failed(pd_map_put(map, "k", 1, "v", 1), PD_FORKED); }));
  EXPECT_TRUE(succeeds_in_child([&] { return failed(pd_map_get(map, "k", 1, nullptr), PD_FORKED); }));
  EXPECT_TRUE(
      succeeds_in_child([&] { return failed(pd_map_scan(map, nullptr, 0, go_on, nullptr), PD_FORKED); }));
  EXPECT_TRUE(succeeds_in_child([&] { return failed(pd_close(heap), PD_FORKED); }));
  reopen();
  EXPECT_EQ(*number("number"), 7);
}

TEST_F(CApi, AnExceptionFromACallbackBecomesACode) {
  number("number");
  EXPECT_TRUE(failed(pd_list_roots(
                         heap, [](void*, const pd_root_info*) -> int { throw 1; }, nullptr),
                     PD_MISUSE, "callback"));
}

TEST_F(CApi, AThreadMayExitInsideACallback) {
  number("number");
  const auto list = [](void* handle) -> void* {
    pd_list_roots(
        static_cast<pd_heap*>(handle),
        [](void* result, const pd_root_info*) -> int { ::pthread_exit(result); }, handle);
    return nullptr;
  };
  pthread_t thread{};
  void* result = nullptr;
  ASSERT_EQ(::pthread_create(&thread, nullptr, list, heap), 0);
  ASSERT_EQ(::pthread_join(thread, &result), 0);
  EXPECT_EQ(result, heap);
}

TEST_F(CApi, AReadonlyHeapRefusesChanges) {
  ASSERT_EQ(pd_map_put(pd_map_open(heap, "map"), "k", 1, "v", 1), PD_OK);
  reopen("readonly");
  EXPECT_TRUE(failed(pd_write_begin(heap), PD_READONLY));
  EXPECT_TRUE(failed(pd_alloc(heap, 8), PD_READONLY));
  EXPECT_TRUE(failed(pd_map_del(pd_map_open(heap, "map"), "k", 1), PD_READONLY));
}

}  // namespace
}  // namespace perdure::testing
