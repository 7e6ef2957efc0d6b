#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <new>
#include <thread>

#include "containers/hash_fixture.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

using namespace std::string_literals;

TEST_F(HashMapTest, PutGetAndEraseSayWhatTheyFound) {
  EXPECT_TRUE(map->empty());
  EXPECT_EQ(map->get("key"), std::nullopt);
  EXPECT_FALSE(map->read("key", [](std::string_view) { ADD_FAILURE() << "looked at an absent key"; }));
  EXPECT_TRUE(map->put("key", "one"));
  EXPECT_FALSE(map->put("key", "a value that needs a larger block"));
  EXPECT_EQ(map->get("key"), "a value that needs a larger block");
  EXPECT_TRUE(map->contains("key"));
  EXPECT_TRUE(map->erase("key"));
  EXPECT_FALSE(map->erase("key"));
  EXPECT_FALSE(map->contains("key"));
}

TEST_F(HashMapTest, KeysAndValuesAreAnyBytesOrNone) {
  EXPECT_TRUE(map->put({}, {}));
  Model model = {{"", ""}};
  for (std::size_t length = 1; length <= 26; ++length) {
    for (const char letter : {'\0', '\xff'}) {
      const std::string key(length, letter);
      EXPECT_TRUE(map->put(key, model[key] = std::string(26 - length, letter)));
    }
  }
  expect_content(model);
}

TEST_F(HashMapTest, CompareAndSwapChangesOnlyWhatItExpects) {
  EXPECT_FALSE(map->compare_and_swap("key", "", "x"));
  EXPECT_TRUE(map->compare_and_swap("key", std::nullopt, std::nullopt));
  EXPECT_TRUE(map->compare_and_swap("key", std::nullopt, ""));
  EXPECT_FALSE(map->compare_and_swap("key", std::nullopt, "x"));
  EXPECT_FALSE(map->compare_and_swap("key", "\0"s, "x"));
  EXPECT_TRUE(map->compare_and_swap("key", "", std::string(100, 'v')));
  EXPECT_FALSE(map->compare_and_swap("key", std::string(99, 'v') + "w", std::nullopt));
  EXPECT_TRUE(map->compare_and_swap("key", std::string(100, 'v'), std::nullopt));
  expect_content({});
}

TEST_F(HashMapTest, WhatIsTooLongIsRefusedAndChangesNothing) {
  const std::string key(HashMap::max_key_bytes + 1, 'k');
  const std::string longest = key.substr(1);
  map->put(longest, "value");
  EXPECT_THAT([&] { map->put(key, ""); }, fails_with(ErrorCode::invalid_argument, "64 KiB"));
  // The length alone is refused, so the bytes need not exist.
  const std::string_view value(key.data(), HashMap::max_value_bytes + 1);
  EXPECT_THAT([&] { map->put(longest, value); }, fails_with(ErrorCode::invalid_argument, "1 GiB"));
  EXPECT_EQ(map->get(key), std::nullopt);
  expect_content({{longest, "value"}});
}

TEST_F(HashMapTest, ValuesOfManyChunksSurviveAndAreGivenBack) {
  std::string value(is_long_run() ? HashMap::max_value_bytes : 5 * mib, 'v');
  for (std::size_t at = 0; at < value.size(); at += 4099) value[at] = static_cast<char>(at);
  const std::uint64_t empty_heap_bytes = heap->stats().heap_bytes;
  map->put("large", value);
  open("");
  EXPECT_TRUE(map->get("large") == value);
  open("");
  EXPECT_TRUE(map->erase("large"));
  EXPECT_EQ(heap->stats().heap_bytes, empty_heap_bytes);
  expect_content({});
}

TEST_F(HashMapTest, MemoryBytesFollowsTheAllocatorForEveryKindOfBlock) {
  const std::uint64_t fixed_bytes = allocated_bytes() - map->memory_bytes();
  const Model model = fill(1000);
  for (const std::uint64_t size_bytes : {kib, 128 * kib, 2 * mib - 32 * kib}) {
    // A record of exactly that size, and the next one.
    for (const std::uint64_t more_bytes : {0, 1}) {
      map->put("key", std::string(size_bytes - sizeof(hash_map::Record) - 3 + more_bytes, 'v'));
      EXPECT_EQ(map->memory_bytes(), allocated_bytes() - fixed_bytes) << size_bytes + more_bytes;
    }
  }
  map->erase("key");
  expect_content(model);
}

TEST_F(HashMapTest, ErasingGivesAllMemoryBackInAnyOrder) {
  const std::uint64_t empty_bytes = allocated_bytes();
  std::mt19937_64 random(2);
  for (const bool is_shuffled : {false, true}) {
    fill(10'000);
    const std::uint64_t full_bytes = allocated_bytes();
    // At first in the order of the hashes, which empties one segment after another.
    std::vector<std::string> keys;
    map->for_each([&](std::string_view key, std::string_view) { return !keys.emplace_back(key).empty(); });
    if (is_shuffled) std::ranges::shuffle(keys, random);
    for (const std::string& key : keys) {
      ASSERT_TRUE(map->erase(key));
      if (map->size() == 500) {
        EXPECT_LT(allocated_bytes(), full_bytes / 4);
      }
    }
    EXPECT_EQ(allocated_bytes(), empty_bytes);
  }
  expect_content({});
}

TEST_F(HashMapTest, NoPutLogsMoreThanOneSplitHoweverLargeTheMap) {
  open("epoch=manual");
  std::uint64_t worst_bytes = 0;
  for (unsigned number = 0; header().directory.load().depth() < 7; ++number) {
    const std::string key = std::to_string(number);
    const std::uint64_t segments_before = header().segment_count;
    if (segment_of(*map, key).key_count < hash_map::split_at_keys) {
      map->put(key, "value");
      ASSERT_EQ(header().segment_count, segments_before);
    } else {
      worst_bytes = std::max(worst_bytes, logged_by([&] { map->put(key, "value"); }));
      ASSERT_EQ(header().segment_count, segments_before + 1);
    }
  }
  EXPECT_GT(map->size(), 20'000U);
  EXPECT_GT(worst_bytes, sizeof(hash_map::Segment));
  EXPECT_LT(worst_bytes, 3 * sizeof(hash_map::Segment));
}

TEST_F(HashMapTest, ASplitIsPutOffWhileTheHeapLoadsButNoKeyIsRefused) {
  heap->root<Map>("ballast").put("key", std::string(32 * mib, 'x'));
  open("");
  fill(hash_map::max_keys);
  const std::uint64_t segment_count = header().segment_count;
  if (heap->stats().is_loading) {
    EXPECT_EQ(segment_count, 1U);
  }
  expect_content(fill(3 * hash_map::max_keys));
}

TEST_F(HashMapTest, ReadingLogsNothing) {
  open("epoch=manual,verify_writes=on");
  const Model model = fill(1000);
  EXPECT_EQ(logged_by([&] { EXPECT_TRUE(content_of(*map) == model && map->contains("7")); }), 0U);
}

TEST_F(HashMapTest, PrefetchShowsTheValuesOfTheKeysThatArePresent) {
  open("recovery=eager");
  const Model model = fill(1000);
  // More than one batch, and every other one absent.
  std::vector<std::string> names(41);
  for (std::size_t at = 0; at < names.size(); ++at) names[at] = std::to_string(at + at % 2 * 1000);
  const std::vector<std::string_view> keys(names.begin(), names.end());
  Model seen;
  map->prefetch(keys, [&](std::string_view key, std::string_view value) { seen.emplace(key, value); });
  EXPECT_EQ(seen.size(), 21U);
  EXPECT_TRUE(std::ranges::includes(model, seen));
}

TEST_F(HashMapTest, AVisitorMayChangeTheMapAndStop) {
  Model model = fill(3000);
  // Too large to be copied with the rest of its segment.
  map->put("large", model["large"] = std::string(100'000, 'l'));
  unsigned visits = 0;
  map->for_each([&](std::string_view, std::string_view) { return ++visits < 700; });
  EXPECT_EQ(visits, 700U);
  Model seen;
  map->for_each([&](std::string_view key, std::string_view value) {
    return seen.emplace(key, value).second && map->erase(key);
  });
  EXPECT_TRUE(seen == model);
  expect_content({});
}

TEST_F(HashMapTest, ASweepResumesInsideASegmentThatHasMerged) {
  Model unseen = fill(3000);
  std::uint64_t cursor =
      map->read_some(0, [&](std::string_view key, auto) { unseen.erase(std::string(key)); });
  for (unsigned number = 100; number < 3000; ++number) {
    map->erase(std::to_string(number));
    unseen.erase(std::to_string(number));
  }
  ASSERT_LE(header().segment_count, 2U);
  ASSERT_LT(unseen.size(), map->size());
  while (cursor != 0) {
    cursor = map->read_some(
        cursor, [&](std::string_view key, auto) { EXPECT_EQ(unseen.erase(std::string(key)), 1U) << key; });
  }
  EXPECT_THAT(unseen, ::testing::IsEmpty());
}

TEST_F(HashMapTest, EachMapDrawsItsOwnSeedAndKeepsIt) {
  const auto order_in = [&](std::string_view name) {
    std::string order;
    heap->root<HashMap>(name).for_each([&](std::string_view key, auto) { return !(order += key).empty(); });
    return order;
  };
  for (const char* name : {"first", "second"}) {
    for (char key = 'a'; key <= 'z'; ++key) heap->root<HashMap>(name).put({&key, 1}, "");
  }
  const std::string order = order_in("first");
  EXPECT_NE(order_in("second"), order);
  open("");
  EXPECT_EQ(order_in("first"), order);
  EXPECT_TRUE(heap->root<HashMap>("first").contains("q"));
}

TEST_F(HashMapTest, KeysMadeToCollideAreRefusedInBoundedMemory) {
  Model model;
  const auto add_colliding_keys = [&] {
    for (std::uint64_t number = 0;; ++number) {
      const std::string_view key(reinterpret_cast<const char*>(&number), sizeof number);
      if (hash_map::hash_of(header(), key) >> 52 != 0) continue;
      map->put(key, "");
      model.emplace(key, "");
    }
  };
  EXPECT_THROW(add_colliding_keys(), std::bad_alloc);
  EXPECT_EQ(model.size(), hash_map::max_keys);
  EXPECT_LT(map->memory_bytes(), 128 * kib);
  model.merge(fill(1000));
  expect_content(model);
}

TEST_F(HashMapTest, AFullHeapRefusesNewKeysButTakesErasesAndOverwrites) {
  open("max_size=8MiB");
  Model model;
  const auto fill_up = [&](const std::string& value) {
    while (true) {
      const std::string key = ordered_key(model.size());
      map->put(key, value);
      model[key] = value;
    }
  };
  // Ever smaller, until not even a segment can split.
  for (const std::size_t value_bytes : {30'000, 1000, 0}) {
    EXPECT_THROW(fill_up(std::string(value_bytes, 'v')), std::bad_alloc);
  }
  const std::string first = ordered_key(0);
  EXPECT_THROW(map->put(first, std::string(60'000, 'n')), std::bad_alloc);
  EXPECT_TRUE(map->get(first) == model[first]);
  EXPECT_FALSE(map->put(first, model[first] = std::string(30'001, 'n')));
  EXPECT_TRUE(map->erase(first));
  EXPECT_TRUE(map->put(first, model[first]));
  expect_content(model);
  for (const auto& [key, value] : model) ASSERT_TRUE(map->erase(key));
  EXPECT_EQ(header().segment_count, 1U);
  expect_content({});
}

TEST_F(HashMapTest, APutInAFullHeapGetsTheBlocksThatWereOnlyRetired) {
  open("max_size=8MiB");
  // Too small to end a batch of retired blocks.
  const std::string value(200 * kib, 'v');
  Map& other = heap->root<Map>("other");
  const auto fill_up = [&] {
    while (true) other.put(ordered_key(other.size()), value);
  };
  EXPECT_THROW(fill_up(), std::bad_alloc);
  other.erase(ordered_key(0));
  EXPECT_TRUE(map->put("key", value));
  expect_content({{"key", value}});
}

TEST_F(HashMapTest, ADestroyedMapLeavesNothing) {
  const std::uint64_t before_bytes = allocated_bytes();
  auto& other = heap->root<HashMap>("other");
  std::mt19937_64 random(3);
  for (int count = 0; count < 5000; ++count) other.put(awkward_key(random), any_value(random));
  other.put("huge", std::string(3 * mib, 'h'));
  open("");
  EXPECT_TRUE(heap->destroy_root<HashMap>("other"));
  EXPECT_EQ(allocated_bytes(), before_bytes);
  expect_content({});
}

TEST_F(HashMapTest, AMapMayBeAMemberAndSwapsWithAnotherOfItsHeap) {
  struct Tables {
    int revision;
    HashMap names;
  };
  open("verify_writes=on");
  const Model model = fill(1000);
  heap->sync();
  heap->root<Tables>("tables").names.swap(*map);
  expect_content({});
  EXPECT_TRUE(content_of(heap->root<Tables>("tables").names) == model);
  Heap other = Heap::open(directory / "other");
  EXPECT_THAT([&] { map->swap(other.root<HashMap>("map")); },
              fails_with(ErrorCode::invalid_argument, "cannot swap"));
}

TEST_F(HashMapTest, AMapOutsideAHeapOrInAReadonlyOneOrOfTheOtherKindSaysSo) {
  EXPECT_THAT([] { const HashMap on_the_stack; }, fails_with(ErrorCode::misuse, "lives in a heap"));
  EXPECT_THAT([&] { heap->root<Map>("map"); }, fails_with(ErrorCode::schema_mismatch, "HashMap"));
  open("readonly");
  EXPECT_THAT([&] { map->put("key", "value"); }, fails_with(ErrorCode::readonly));
  EXPECT_THAT([&] { map->update_some(0, [](HashMap::Entry&) {}); }, fails_with(ErrorCode::readonly));
}

TEST_F(HashMapTest, AReaderBesideTheWriterSeesTheSyncedKeysAtAnotherAddress) {
  open("epoch=manual");
  const Model model = fill(2000, 3000);
  heap->sync();
  map->put("unsynced", "value");
  for (const char* options : {"readonly,recovery=lazy", "readonly,recovery=eager"}) {
    Heap reader = Heap::open(path, options);
    EXPECT_NE(reader.stats().address, heap->stats().address);
    EXPECT_TRUE(content_of(reader.root<HashMap>("map")) == model);
  }
}

TEST_F(HashMapTest, ALockThatACheckpointStoredIsFreeAfterARestart) {
  open("epoch=manual");
  map->put("key", "value");
  map->read("key", [&](std::string_view) { std::jthread([&] { heap->sync(); }).join(); });
  heap->backup(directory / "copy");
  EXPECT_EQ(Heap::open(path, "readonly").root<HashMap>("map").get("key"), "value");
  EXPECT_FALSE(Heap::open(directory / "copy").root<HashMap>("map").put("key", "other"));
  expect_content({{"key", "value"}});
}

class HashMapModelTest : public HashMapTest, public ::testing::WithParamInterface<const char*> {};

TEST_P(HashMapModelTest, RandomCallsAgreeWithStdMap) {
  std::mt19937_64 random(4);
  Model model;
  std::vector<std::uint64_t> segment_counts;
  for (const unsigned erase_percent : {10, 40, 90}) {
    open(GetParam());
    for (int step = 0; step < 8000; ++step) {
      // A store that was not declared shows only if no declaration of the same epoch covers it.
      if (step % 101 == 0) heap->sync();
      std::string key = random() % 3 == 0 ? ordered_key(random() % 4000) : awkward_key(random);
      const auto near = model.lower_bound(key);
      if (near != model.end() && random() % 100 < erase_percent) key = near->first;
      const auto found = model.find(key);
      ASSERT_EQ(map->get(key), found == model.end() ? std::nullopt : std::optional(found->second));
      if (random() % 100 < erase_percent) {
        ASSERT_EQ(map->erase(key), model.erase(key) == 1);
      } else {
        const std::string value = any_value(random);
        ASSERT_EQ(map->put(key, value), model.insert_or_assign(key, value).second);
      }
    }
    segment_counts.push_back(header().segment_count);
    expect_content(model);
  }
  EXPECT_GE(segment_counts.front(), 8U);
  EXPECT_LT(segment_counts.back(), segment_counts.front());
}

INSTANTIATE_TEST_SUITE_P(Options, HashMapModelTest,
                         ::testing::Values("epoch=2ms,fold_at=64KiB",
                                           "epoch=manual,granularity=word,verify_writes=on"));

TEST_F(HashMapTest, EachSplitAndMergeDeclaresAllItsWrites) {
  open("epoch=manual,granularity=word,verify_writes=on");
  // One step to an epoch, where the table is about to change shape.
  const auto step = [&](bool is_near_change, detail::FunctionRef<void()> change) {
    if (is_near_change) heap->sync();
    change();
    if (is_near_change) heap->sync();
  };
  unsigned count = 0;
  for (; header().segment_count < 4; ++count) {
    const std::string key = std::to_string(count);
    step(segment_of(*map, key).key_count >= hash_map::split_at_keys, [&] { map->put(key, "value"); });
  }
  while (header().segment_count > 1) {
    const std::string key = std::to_string(--count);
    step(segment_of(*map, key).key_count <= hash_map::merge_at_keys + 1, [&] { map->erase(key); });
  }
  EXPECT_EQ(heap->stats().undeclared_writes, 0U);
  EXPECT_THAT(Heap::verify(path).problems, ::testing::IsEmpty());
}

}  // namespace
}  // namespace perdure::testing
