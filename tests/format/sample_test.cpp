// Heaps that the first release of format 1 wrote. If one of these fails, users' heaps no longer open.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <mutex>

#include "format/map_history.hpp"
#include "format/sample_copy.hpp"
#include "format/sample_roots.hpp"

namespace perdure::sample {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

void expect_pairs(const Map& map, const Pairs& expected) {
  auto next = expected.begin();
  map.scan("", [&](std::string_view key, std::string_view value) {
    const bool matches = next != expected.end() && key == next->first && value == next->second;
    EXPECT_TRUE(matches) << "at pair " << std::distance(expected.begin(), next);
    if (matches) ++next;
    return matches;
  });
  EXPECT_TRUE(next == expected.end());
  EXPECT_EQ(map.size(), expected.size());
  for (const auto& [key, value] : expected) EXPECT_TRUE(map.get(key) == value) << key;
}

void expect_pairs(const HashMap& map, const Pairs& expected) {
  Pairs found;
  map.for_each(
      [&](std::string_view key, std::string_view value) { return found.emplace(key, value).second; });
  EXPECT_TRUE(found == expected);
  EXPECT_EQ(map.size(), expected.size());
  for (const auto& [key, value] : expected) EXPECT_TRUE(map.get(key) == value) << key;
}

void expect_other_roots(Heap& heap) {
  auto& library = heap.root<Library>("library", library_version);
  EXPECT_THAT(library.epochs, ElementsAre(1, 2, 3, 4, 5));
  EXPECT_EQ(library.titles.size(), last_epoch);
  for (std::size_t epoch = 1; epoch <= last_epoch; ++epoch) {
    EXPECT_EQ(std::string_view(library.titles.at(static_cast<int>(epoch))), filler(10 * epoch));
  }
  ASSERT_TRUE(heap.contains(library.plain));
  EXPECT_EQ(*library.plain, 0x0123'4567'89ab'cdefU);
  expect_pairs(library.index,
               {{"folded", filler(huge_value_bytes)}, {"logged", filler(huge_value_bytes + 1)}});

  const auto& counters = heap.root<Counters>("counters");
  EXPECT_THAT(counters.by_epoch, ElementsAre(0, 100, 200, 300, 400, 500));
  ASSERT_TRUE(heap.contains(counters.relative.get()));
  EXPECT_EQ(*counters.relative, 2.5);
}

class Format1 : public ::testing::TestWithParam<std::string> {
 protected:
  void expect_content(Heap& heap, const Pairs& pairs = pairs_after(last_epoch)) const {
    expect_pairs(heap.root<Map>("map"), pairs);
    expect_pairs(heap.root<HashMap>("hashed"), pairs);
    if (GetParam() == "pointers") expect_other_roots(heap);
  }

  SampleCopy copy_{GetParam() + ".heap"};
};

INSTANTIATE_TEST_SUITE_P(, Format1, ::testing::Values("relocatable", "pointers"),
                         [](const auto& test) { return test.param; });

TEST_P(Format1, Verifies) {
  const VerifyReport report = Heap::verify(copy_.path);
  EXPECT_THAT(report.problems, IsEmpty());
  EXPECT_EQ(report.epoch, last_epoch);
  EXPECT_EQ(report.containers, GetParam() == "pointers" ? 3U : 2U);
}

TEST_P(Format1, OpensReadonlyFromItsImageAndUnsealedLog) {
  Heap heap = Heap::open(copy_.path, "readonly");
  const Stats stats = heap.stats();
  EXPECT_EQ(stats.format_version, 1U);
  EXPECT_EQ(stats.durable_epoch, last_epoch);
  EXPECT_EQ(stats.max_size_bytes, 64U << 20);
  EXPECT_EQ(stats.relocatable, GetParam() == "relocatable");
  EXPECT_GT(stats.log_bytes, 0U);
  EXPECT_FALSE(stats.was_closed_cleanly);
  expect_content(heap);
}

TEST_P(Format1, RecoversAndTakesNewWrites) {
  Pairs pairs = pairs_after(last_epoch);
  Heap heap = Heap::open(copy_.path);
  expect_content(heap);
  Map& map = heap.root<Map>("map");
  auto& hashed = heap.root<HashMap>("hashed");
  for (int number = 0; number < 1000; number += 2) {
    pairs[numbered_key(number)] = filler(number);
    map.put(numbered_key(number), filler(number));
    hashed.put(numbered_key(number), filler(number));
    hashed.erase(numbered_key(number + 1));
    EXPECT_EQ(map.erase(numbered_key(number + 1)), pairs.erase(numbered_key(number + 1)) == 1);
  }
  heap.close();

  EXPECT_THAT(Heap::verify(copy_.path).problems, IsEmpty());
  heap = Heap::open(copy_.path);
  EXPECT_TRUE(heap.stats().was_closed_cleanly);
  expect_content(heap, pairs);
}

TEST_P(Format1, KeepsItsContentWhenItsLogIsFolded) {
  Heap::open(copy_.path).compact();
  EXPECT_THAT(Heap::verify(copy_.path).problems, IsEmpty());
  Heap heap = Heap::open(copy_.path, "readonly");
  EXPECT_EQ(heap.stats().log_bytes, 0U);
  expect_content(heap);
}

TEST(Format1Relocatable, OpensBesideItsCopy) {
  const SampleCopy first("relocatable.heap");
  const SampleCopy second("relocatable.heap");
  const Heap occupant = Heap::open(first.path);
  Heap moved = Heap::open(second.path);
  EXPECT_NE(moved.stats().address, occupant.stats().address);
  expect_pairs(moved.root<Map>("map"), pairs_after(last_epoch));
  expect_pairs(moved.root<HashMap>("hashed"), pairs_after(last_epoch));
}

TEST(Format1Pointers, ListsItsRoots) {
  const SampleCopy copy("pointers.heap");
  const Heap heap = Heap::open(copy.path, "readonly");
  EXPECT_EQ(heap.stats().address, address);
  using ::testing::FieldsAre;
  EXPECT_THAT(heap.roots(),
              ElementsAre(FieldsAre("counters", "perdure::sample::Counters", 0, 32, Memory::marked, false),
                          FieldsAre("hashed", "perdure::HashMap", 0, 8, Memory::marked, true),
                          FieldsAre("library", "perdure::sample::Library", 3, 112, Memory::watched, false),
                          FieldsAre("map", "perdure::Map", 0, 8, Memory::marked, true)));
}

TEST(Format1Pointers, ItsWatchedAndMarkedRootsTakeNewWrites) {
  const SampleCopy copy("pointers.heap");
  {
    Heap heap = Heap::open(copy.path);
    auto& library = heap.root<Library>("library", library_version);
    auto& counters = heap.root<Counters>("counters");
    const std::unique_lock lock(library.lock, std::try_to_lock);
    EXPECT_TRUE(lock.owns_lock());
    const Section section = heap.write();
    library.epochs.resize(1000, 6);
    library.titles.erase(2);
    library.index.erase("folded");
    will_write(counters);
    counters.by_epoch[0] = 1;
  }
  EXPECT_THAT(Heap::verify(copy.path).problems, IsEmpty());
  Heap heap = Heap::open(copy.path, "readonly");
  const auto& library = heap.root<Library>("library", library_version);
  EXPECT_EQ(library.epochs.at(4), 5U);
  EXPECT_EQ(library.epochs.at(999), 6U);
  using ::testing::Key;
  EXPECT_THAT(library.titles, ElementsAre(Key(1), Key(3), Key(4), Key(5)));
  expect_pairs(library.index, {{"logged", filler(huge_value_bytes + 1)}});
  EXPECT_THAT(heap.root<Counters>("counters").by_epoch, ElementsAre(1, 100, 200, 300, 400, 500));
}

}  // namespace
}  // namespace perdure::sample
