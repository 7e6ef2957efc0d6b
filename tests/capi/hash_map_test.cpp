#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <perdure/hash_map.hpp>
#include <perdure/heap.hpp>

#include <cstdint>
#include <cstdlib>
#include <map>

#include "capi/fixture.hpp"

namespace perdure::testing {
namespace {

class CHashMap : public CApi {
 protected:
  using Content = std::map<std::string, std::string>;

  pd_hash_map* map() { return pd_hash_map_open(heap, "hashed"); }

  void put(std::string_view key, std::string_view value) {
    ASSERT_EQ(pd_hash_map_put(map(), key.data(), key.size(), value.data(), value.size()), PD_OK)
        << pd_last_error();
  }

  Content content() {
    const auto add = [](void* context, const void* key, size_t key_bytes, const void* value,
                        size_t value_bytes) {
      static_cast<Content*>(context)->emplace(std::string(static_cast<const char*>(key), key_bytes),
                                              std::string(static_cast<const char*>(value), value_bytes));
      return 0;
    };
    Content seen;
    EXPECT_EQ(pd_hash_map_for_each(map(), add, &seen), PD_OK);
    return seen;
  }
};

TEST_F(CHashMap, KeepsAnyBytesAcrossARestartAndIsTheSameMapInCxx) {
  Content model = {{"", ""}, {std::string("a\0b", 3), std::string("\0\xff", 2)}};
  for (int number = 0; number < 1000; ++number) model[std::to_string(number)] = std::string(100, 'v');
  for (const auto& [key, value] : model) put(key, value);
  reopen();
  EXPECT_TRUE(content() == model);
  std::uint64_t count = 0;
  EXPECT_EQ(pd_hash_map_size(map(), &count), PD_OK);
  EXPECT_EQ(count, model.size());
  std::uint64_t size_bytes = 0;
  EXPECT_EQ(pd_hash_map_memory_bytes(map(), &size_bytes), PD_OK);
  close();
  EXPECT_EQ(Heap::open(path).root<HashMap>("hashed").memory_bytes(), size_bytes);
}

TEST_F(CHashMap, GetAndDeleteSayWhetherTheKeyExists) {
  put("k", "value");
  size_t size = 0;
  char* const copy = static_cast<char*>(pd_hash_map_get(map(), "k", 1, &size));
  EXPECT_STREQ(copy, "value");
  std::free(copy);
  EXPECT_EQ(size, 5U);
  char buffer[] = "......";
  EXPECT_EQ(pd_hash_map_get_into(map(), "k", 1, buffer, 3, &size), PD_OK);
  EXPECT_STREQ(buffer, "val...");
  EXPECT_EQ(size, 5U);
  EXPECT_EQ(pd_hash_map_del(map(), "k", 1), PD_OK);
  EXPECT_TRUE(failed(pd_hash_map_del(map(), "k", 1), PD_NOT_FOUND));
  EXPECT_TRUE(failed(pd_hash_map_get(map(), "k", 1, nullptr), PD_NOT_FOUND));
  EXPECT_TRUE(failed(pd_hash_map_get_into(map(), "k", 1, buffer, 3, &size), PD_NOT_FOUND));
}

TEST_F(CHashMap, CompareAndSwapTellsAbsentFromEmpty) {
  int swapped = -1;
  EXPECT_EQ(pd_hash_map_compare_and_swap(map(), "k", 1, "", 0, "one", 3, &swapped), PD_OK);
  EXPECT_EQ(swapped, 0);
  EXPECT_EQ(pd_hash_map_compare_and_swap(map(), "k", 1, nullptr, 0, "one", 3, &swapped), PD_OK);
  EXPECT_EQ(swapped, 1);
  EXPECT_EQ(content(), (Content{{"k", "one"}}));
  EXPECT_EQ(pd_hash_map_compare_and_swap(map(), "k", 1, "one", 3, nullptr, 0, &swapped), PD_OK);
  EXPECT_EQ(content(), Content{});
}

TEST_F(CHashMap, AVisitorStopsWhenItAsks) {
  for (const char* key : {"a", "b", "c"}) put(key, "");
  int visits = 0;
  const auto count = [](void* context, const void*, size_t, const void*, size_t) {
    return ++*static_cast<int*>(context) == 2 ? 1 : 0;
  };
  EXPECT_EQ(pd_hash_map_for_each(map(), count, &visits), PD_OK);
  EXPECT_EQ(visits, 2);
}

TEST_F(CHashMap, DestroyingItFreesEverythingAndNeedsTheRightKind) {
  put("k", "v");
  EXPECT_TRUE(failed(pd_map_open(heap, "hashed"), PD_SCHEMA_MISMATCH));
  EXPECT_TRUE(failed(pd_map_destroy(heap, "hashed"), PD_SCHEMA_MISMATCH));
  EXPECT_EQ(pd_hash_map_destroy(heap, "hashed"), PD_OK);
  EXPECT_EQ(stats().allocated_bytes, 0U);
  EXPECT_TRUE(failed(pd_hash_map_destroy(heap, "hashed"), PD_NOT_FOUND));
}

TEST_F(CHashMap, RefusesBadArguments) {
  const std::string key(PD_MAX_KEY_BYTES + 1, 'k');
  EXPECT_TRUE(failed(pd_hash_map_put(map(), key.data(), key.size(), "v", 1), PD_INVALID_ARGUMENT, "key"));
  EXPECT_TRUE(failed(pd_hash_map_put(map(), "k", 1, nullptr, 1), PD_INVALID_ARGUMENT, "value"));
  EXPECT_TRUE(failed(pd_hash_map_del(nullptr, "k", 1), PD_INVALID_ARGUMENT, "map"));
  EXPECT_TRUE(failed(pd_hash_map_open(heap, nullptr), PD_INVALID_ARGUMENT, "name"));
  EXPECT_TRUE(failed(pd_hash_map_for_each(map(), nullptr, nullptr), PD_INVALID_ARGUMENT, "visit"));
  EXPECT_TRUE(failed(pd_hash_map_memory_bytes(map(), nullptr), PD_INVALID_ARGUMENT, "size_bytes"));
}

}  // namespace
}  // namespace perdure::testing
