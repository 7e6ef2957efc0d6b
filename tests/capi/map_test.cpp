#include <perdure/heap.hpp>
#include <perdure/map.hpp>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

#include "capi/fixture.hpp"

namespace perdure::testing {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

class CMap : public CApi {
 protected:
  pd_map* map() { return pd_map_open(heap, "default"); }

  void put(std::string_view key, std::string_view value) {
    ASSERT_EQ(pd_map_put(map(), key.data(), key.size(), value.data(), value.size()), PD_OK)
        << pd_last_error();
  }

  std::optional<std::string> get(std::string_view key) {
    size_t size = 1;
    const std::unique_ptr<char, void (*)(void*)> value(
        static_cast<char*>(pd_map_get(map(), key.data(), key.size(), &size)), std::free);
    if (!value) {
      EXPECT_TRUE(last_error_is(PD_NOT_FOUND));
      return std::nullopt;
    }
    EXPECT_EQ(value.get()[size], '\0');
    return std::string(value.get(), size);
  }

  bool swap(const char* expected, const char* desired) {
    const auto size = [](const char* text) { return text != nullptr ? std::string_view(text).size() : 0; };
    int swapped = -1;
    EXPECT_EQ(
        pd_map_compare_and_swap(map(), "k", 1, expected, size(expected), desired, size(desired), &swapped),
        PD_OK);
    return swapped == 1;
  }

  /// Up to three `key=value` entries.
  std::vector<std::string> first_three(decltype(pd_map_scan)* scan, const char* from, size_t from_bytes) {
    std::vector<std::string> seen;
    const auto add = [](void* context, const void* key, size_t key_bytes, const void* value,
                        size_t value_bytes) {
      auto& entries = *static_cast<std::vector<std::string>*>(context);
      entries.emplace_back(static_cast<const char*>(key), key_bytes)
          .append("=")
          .append(static_cast<const char*>(value), value_bytes);
      return entries.size() == 3 ? 1 : 0;
    };
    EXPECT_EQ(scan(map(), from, from_bytes, add, &seen), PD_OK);
    return seen;
  }
};

TEST_F(CMap, KeepsAnyBytesAcrossARestart) {
  put("a\0b"s, "\0\xff"s);
  put({}, {});
  put("replaced", "old");
  put("replaced", std::string(100'000, 'x'));
  reopen();
  EXPECT_EQ(get("a\0b"s), "\0\xff"s);
  EXPECT_EQ(get(""), "");
  EXPECT_EQ(get("replaced"), std::string(100'000, 'x'));
  EXPECT_EQ(get("a"), std::nullopt);
  std::uint64_t count = 0;
  EXPECT_EQ(pd_map_size(map(), &count), PD_OK);
  EXPECT_EQ(count, 3U);
}

TEST_F(CMap, DeleteSaysWhetherTheKeyExisted) {
  put("k", "v");
  EXPECT_EQ(pd_map_del(map(), "k", 1), PD_OK);
  EXPECT_TRUE(failed(pd_map_del(map(), "k", 1), PD_NOT_FOUND));
  EXPECT_EQ(get("k"), std::nullopt);
}

TEST_F(CMap, GetIntoFillsTheBufferAndGivesTheWholeSize) {
  put("k", "value");
  char buffer[] = "......";
  size_t size = 0;
  EXPECT_EQ(pd_map_get_into(map(), "k", 1, nullptr, 0, &size), PD_OK);
  EXPECT_EQ(size, 5U);
  EXPECT_EQ(pd_map_get_into(map(), "k", 1, buffer, 3, &size), PD_OK);
  EXPECT_STREQ(buffer, "val...");
  EXPECT_EQ(pd_map_get_into(map(), "k", 1, buffer, 6, &size), PD_OK);
  EXPECT_STREQ(buffer, "value.");
  EXPECT_TRUE(failed(pd_map_get_into(map(), "x", 1, buffer, 6, &size), PD_NOT_FOUND));
  EXPECT_EQ(size, 0U);
}

TEST_F(CMap, CompareAndSwapTellsAbsentFromEmpty) {
  EXPECT_FALSE(swap("", "one"));
  EXPECT_TRUE(swap(nullptr, ""));
  EXPECT_FALSE(swap(nullptr, "one"));
  EXPECT_TRUE(swap("", "one"));
  EXPECT_FALSE(swap("two", nullptr));
  EXPECT_EQ(get("k"), "one");
  EXPECT_TRUE(swap("one", nullptr));
  EXPECT_EQ(get("k"), std::nullopt);
}

TEST_F(CMap, ScansGoBothWaysAndStopWhenAsked) {
  for (const char* key : {"d", "", "b", "f"}) put(key, "v");
  EXPECT_THAT(first_three(pd_map_scan, nullptr, 0), ElementsAre("=v", "b=v", "d=v"));
  EXPECT_THAT(first_three(pd_map_scan, "c", 1), ElementsAre("d=v", "f=v"));
  EXPECT_THAT(first_three(pd_map_reverse_scan, nullptr, 0), ElementsAre("f=v", "d=v", "b=v"));
  EXPECT_THAT(first_three(pd_map_reverse_scan, "b", 1), ElementsAre("b=v", "=v"));
  EXPECT_THAT(first_three(pd_map_reverse_scan, "", 0), ElementsAre("=v"));
}

TEST_F(CMap, RefusesAKeyOverTheLimit) {
  const std::string key(PD_MAX_KEY_BYTES + 1, 'k');
  EXPECT_TRUE(failed(pd_map_put(map(), key.data(), key.size(), "v", 1), PD_INVALID_ARGUMENT, "key"));
  EXPECT_EQ(pd_map_put(map(), key.data(), PD_MAX_KEY_BYTES, "v", 1), PD_OK);
}

TEST_F(CMap, IsTheSameMapInCxx) {
  put("from", "C");
  close();
  EXPECT_EQ(Heap::open(path).root<Map>("default").get("from"), "C");
}

}  // namespace
}  // namespace perdure::testing
