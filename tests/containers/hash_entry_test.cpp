// Access in place: `update`, `update_some` and their entries.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

#include "containers/hash_fixture.hpp"

namespace perdure::testing {
namespace {

class HashEntryTest : public HashMapTest {
 protected:
  using Entry = HashMap::Entry;

  HashEntryTest() { open("epoch=manual,granularity=word,verify_writes=on"); }

  /// The value that `change` makes of `value`. The syncs throw if a write was not declared.
  std::optional<std::string> changed(std::string_view value, detail::FunctionRef<void(Entry&)> change) {
    map->erase("key");
    map->put("key", value);
    heap->sync();
    std::optional<std::string> shown;
    map->update("key", [&](Entry& entry) {
      change(entry);
      EXPECT_EQ(entry.key(), "key");
      if (entry.has_value()) shown = entry.value();
    });
    heap->sync();
    EXPECT_EQ(map->get("key"), shown);
    return shown;
  }

  void update_all(detail::FunctionRef<void(Entry&)> change) const {
    for (std::uint64_t cursor = map->update_some(0, change); cursor != 0;) {
      cursor = map->update_some(cursor, change);
    }
  }
};

TEST_F(HashEntryTest, AnAbsentKeyStaysAbsentUnlessAssigned) {
  int calls = 0;
  map->update("key", [&](Entry& entry) {
    ++calls;
    EXPECT_EQ(entry.key(), "key");
    EXPECT_FALSE(entry.has_value());
    EXPECT_EQ(entry.value(), "");
    EXPECT_FALSE(entry.repack());
    entry.overwrite(0, "");
    entry.erase();
  });
  EXPECT_EQ(calls, 1);
  map->update("empty", [](Entry& entry) {
    entry.assign("");
    EXPECT_TRUE(entry.has_value());
  });
  expect_content({{"empty", ""}});
}

TEST_F(HashEntryTest, TheCallbackRunsOnceAlsoWhenItsSegmentSplits) {
  unsigned calls = 0;
  for (unsigned number = 0; number < 1000; ++number) {
    map->update(std::to_string(number), [&](Entry& entry) { entry.assign(std::to_string(++calls)); });
  }
  EXPECT_EQ(calls, 1000U);
  EXPECT_GT(header().segment_count, 2U);
}

TEST_F(HashEntryTest, PartsMayBeAnyPiecesOfThePresentValueAndTheKey) {
  std::mt19937_64 random(5);
  std::string model = "0123456789";
  map->put("key", model);
  for (int step = 0; step < 4000; ++step) {
    map->update("key", [&](Entry& entry) {
      const auto piece = [&]() -> std::string_view {
        const std::string_view value = entry.value();
        const std::size_t start = random() % 2 == 0 ? 0 : random() % (value.size() + 1);
        if (random() % 4 != 0) return value.substr(start, random() % 30);
        return random() % 2 == 0 ? entry.key() : std::string_view("abcdefghij").substr(random() % 10);
      };
      const std::array parts = {piece(), piece(), piece()};
      model = std::string(parts[0]).append(parts[1]).append(parts[2]);
      entry.assign({parts[0], parts[1], parts[2]});
      ASSERT_EQ(entry.value(), model);
    });
    if (step % 100 == 0) heap->sync();
  }
  expect_content({{"key", model}});
}

TEST_F(HashEntryTest, AValueGrowsAndShrinksWithinItsBlockAndBeyond) {
  const auto append = [](std::string_view tail) {
    return [tail](Entry& entry) { entry.assign({entry.value(), tail}); };
  };
  EXPECT_EQ(changed("ab", append("c")), "abc");
  EXPECT_EQ(changed("ab", append(", and more than fits")), "ab, and more than fits");
  EXPECT_EQ(changed("ab", [](Entry& entry) { entry.assign({"c", entry.value()}); }), "cab");
  EXPECT_EQ(changed("abc", [](Entry& entry) { entry.assign(entry.value().substr(0, 1)); }), "a");
  EXPECT_EQ(changed("abc", [](Entry& entry) { entry.assign(entry.value().substr(1)); }), "bc");
  EXPECT_EQ(changed("abc", [](Entry& entry) { entry.assign(std::initializer_list<std::string_view>()); }),
            "");
  expect_content({{"key", ""}});
}

TEST_F(HashEntryTest, OverwriteChangesBytesWithinTheValueOnly) {
  EXPECT_EQ(changed("abcdef", [](Entry& entry) { entry.overwrite(4, "XY"); }), "abcdXY");
  EXPECT_EQ(changed("abcdef", [](Entry& entry) { entry.overwrite(1, entry.value().substr(0, 4)); }),
            "aabcdf");
  const auto reach_too_far = [](Entry& entry) {
    for (const std::size_t position : {std::size_t{5}, std::size_t{7}, SIZE_MAX}) {
      EXPECT_THAT([&] { entry.overwrite(position, "XY"); },
                  fails_with(ErrorCode::invalid_argument, "of 6 bytes"));
    }
  };
  EXPECT_EQ(changed("abcdef", reach_too_far), "abcdef");
  expect_content({{"key", "abcdef"}});
}

TEST_F(HashEntryTest, WhatStaysInPlaceIsNotLogged) {
  std::string value(100'000, 'v');
  map->put("key", value);
  const auto log_of = [&](detail::FunctionRef<void(Entry&)> change) {
    return logged_by([&] { map->update("key", change); });
  };
  EXPECT_EQ(log_of([](Entry& entry) { entry.overwrite(50'000, "X"); }), sector_bytes);
  EXPECT_EQ(log_of([](Entry& entry) { entry.assign({"H", entry.value().substr(1), "T"}); }), sector_bytes);
  EXPECT_EQ(log_of([](Entry& entry) {
              entry.assign({entry.value().substr(0, 9), entry.value().substr(5, 0), entry.value().substr(9)});
            }),
            0U);
  value[0] = 'H';
  value[50'000] = 'X';
  expect_content({{"key", value + "T"}});
}

TEST_F(HashEntryTest, AnErasedEntryKeepsItsKeyAndMayBeAssignedAgain) {
  const std::uint64_t empty_bytes = allocated_bytes();
  Model model = fill(2000);
  heap->sync();
  update_all([&](Entry& entry) {
    const std::string key(entry.key());
    entry.erase();
    EXPECT_FALSE(entry.has_value());
    entry.assign({entry.key(), " again"});
    EXPECT_EQ(entry.key(), key);
    model[key] = key + " again";
  });
  expect_content(model);
  update_all([](Entry& entry) {
    entry.erase();
    entry.assign(std::string(100, 'v'));
    entry.erase();
  });
  EXPECT_EQ(allocated_bytes(), empty_bytes);
  expect_content({});
}

TEST_F(HashEntryTest, ASweepThatErasesVisitsEachKeyOnce) {
  Model unseen = fill(5000);
  Model kept;
  update_all([&](Entry& entry) {
    ASSERT_EQ(unseen.erase(std::string(entry.key())), 1U) << entry.key();
    if (!entry.key().ends_with("00")) return entry.erase();
    kept.emplace(entry.key(), entry.value());
  });
  EXPECT_THAT(unseen, ::testing::IsEmpty());
  EXPECT_EQ(header().segment_count, 1U);
  expect_content(kept);
}

TEST_F(HashEntryTest, RepackingFreesSparseSlabsForOtherSizes) {
  open("max_size=8MiB,epoch=manual,verify_writes=on");
  Model model = fill(5000, 1000);
  std::erase_if(model,
                [&](const auto& pair) { return !pair.first.ends_with('0') && map->erase(pair.first); });
  const auto add_large_values = [&] {
    for (char key = 'a'; key < 'a' + 25; ++key) map->put({&key, 1}, model[{key}] = std::string(100'000, key));
  };
  EXPECT_THROW(add_large_values(), std::bad_alloc);
  heap->sync();
  unsigned moved = 0;
  for (int pass = 0; pass < 3; ++pass) {
    update_all([&](Entry& entry) {
      const char* const before = entry.value().data();
      const bool has_moved = entry.repack();
      EXPECT_EQ(has_moved, entry.value().data() != before);
      moved += has_moved ? 1 : 0;
    });
  }
  EXPECT_GT(moved, 100U);
  EXPECT_NO_THROW(add_large_values());
  expect_content(model);
}

TEST_F(HashEntryTest, RepackLeavesValuesInFullSlabsAlone) {
  fill(3000, 1000);
  map->put("huge", std::string(3 * mib, 'h'));
  update_all([](Entry& entry) { EXPECT_FALSE(entry.repack()) << entry.key(); });
}

TEST_F(HashEntryTest, AnExceptionKeepsTheChangesSoFarAndFreesTheLock) {
  fill(2);
  const auto erase_and_throw = [](Entry& entry) {
    entry.erase();
    throw std::range_error("stop");
  };
  EXPECT_THROW(map->update("0", erase_and_throw), std::range_error);
  EXPECT_THROW(map->read("1", [](std::string_view) { throw std::range_error("stop"); }), std::range_error);
  EXPECT_THROW(map->update_some(0, erase_and_throw), std::range_error);
  expect_content({});
}

TEST_F(HashEntryTest, ACallbackThatReachesForAHashMapGetsAnErrorAndNoDeadlock) {
  const Model model = fill(1);
  auto& other = heap->root<HashMap>("other");
  const auto reach = [&](auto&&...) {
    const auto is_refused = fails_with(ErrorCode::misuse, "could deadlock");
    EXPECT_THAT([&] { return map->get("0"); }, is_refused);
    EXPECT_THAT([&] { other.put("key", "value"); }, is_refused);
    EXPECT_THAT([&] { content_of(other); }, is_refused);
    EXPECT_EQ(map->size(), 1U);
    heap->root<Map>("ordered").put("key", "value");
  };
  map->read("0", reach);
  map->update("0", reach);
  map->read_some(0, reach);
  map->update_some(0, reach);
  EXPECT_TRUE(other.empty());
  expect_content(model);
}

}  // namespace
}  // namespace perdure::testing
