#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "containers/hash_fixture.hpp"
#include "heap/mutex_word.hpp"

namespace perdure::testing {
namespace {

using hash_map::Segment;
using hash_map::Slot;
using hash_map::Table;

/// Stores what a wild write would, so that no checksum fails.
template <class T>
T& scribble_on(T& object) {
  will_write(object);
  return object;
}

Segment& first_segment(const Table& table) { return scribble_on(table.segment_for(0)); }

/// A slot that has empty ones on both sides, so its key is at home.
Slot* lone_slot(const Table& table) {
  Slot* slot = &first_segment(table).slots[1];
  while (!*slot || slot[-1] || slot[1]) ++slot;
  return slot;
}

struct Wound {
  const char* name;
  const char* finding;
  void (*inflict)(const Table&);
};

void PrintTo(const Wound& wound, std::ostream* stream) { *stream << wound.name; }

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): a failure here ends the tests either way
const std::array wounds = {
    Wound{"size", "counts 601 keys, but holds 600", [](const Table& t) { t.add_to(t.header().size, 1); }},
    Wound{"memory", "miscounts its memory", [](const Table& t) { t.add_to(t.header().memory_bytes, 16); }},
    Wound{"segment_count", "miscounts its segments",
          [](const Table& t) { ++scribble_on(t.header().segment_count); }},
    Wound{"deepest_count", "miscounts its segments",
          [](const Table& t) { scribble_on(t.header().deepest_count) = 0; }},
    Wound{"seed", "under the wrong hash", [](const Table& t) { ++scribble_on(t.header().seed); }},
    Wound{"depth", "impossible depth",
          [](const Table& t) { scribble_on(t.header().directory) = {t.directory().block(), 63}; }},
    Wound{"short_directory", "no fitting block",
          [](const Table& t) { scribble_on(t.header().directory) = {t.directory().block(), 20}; }},
    Wound{"shared_segment", "shares the block",
          [](const Table& t) { scribble_on(t.entry(t.directory(), 1)) = t.entry(t.directory(), 0).load(); }},
    Wound{"wider_range", "disagrees with a segment",
          [](const Table& t) { first_segment(t).range.depth = 0; }},
    Wound{"ragged_range", "in the wrong place", [](const Table& t) { first_segment(t).range.first = 1; }},
    Wound{"merged", "in the wrong place", [](const Table& t) { first_segment(t).is_merged = 1; }},
    Wound{"key_count", "segment that miscounts", [](const Table& t) { --first_segment(t).key_count; }},
    Wound{"next_openings_lock", "never released",
          [](const Table& t) {
            const std::uint64_t token = t.core().lock_token() + 1;
            store_unaligned(&first_segment(t).lock, detail::mutex_tag | token << 2 | 1);
          }},
    Wound{"wild_slot", "no fitting block", [](const Table& t) { *lone_slot(t) = Slot(gib, 0); }},
    Wound{"moved_slot", "would not reach",
          [](const Table& t) {
            Slot* const slot = lone_slot(t);
            std::swap(slot[0], slot[1]);
          }},
    Wound{"value_size", "does not fit its block",
          [](const Table& t) { scribble_on(t.record(*lone_slot(t))).value_bytes += 100; }},
    Wound{"key", "under the wrong hash",
          [](const Table& t) { scribble_on(*t.record(*lone_slot(t)).key_data()) = 'x'; }},
    Wound{"twin", "holds a key twice",
          [](const Table& t) {
            const Slot slot = *lone_slot(t);
            const std::uint64_t size_bytes = t.record(slot).stored_bytes();
            const detail::Offset twin =
                t.core().allocate(t.thread(), detail::Space::container, size_bytes, 16);
            std::copy_n(t.core().base() + slot.record(), size_bytes, t.core().base() + twin);
            first_segment(t).add(Slot(twin, slot.tag()));
          }},
};

class WoundedHashMapTest : public HashMapTest, public ::testing::WithParamInterface<Wound> {};

TEST_P(WoundedHashMapTest, VerifyNamesTheFault) {
  fill(600);
  ASSERT_EQ(header().segment_count, 2U);
  {
    const Section section = heap->write();
    GetParam().inflict(table_in(*map));
  }
  heap->close();
  EXPECT_THAT(Heap::verify(path).problems, ::testing::ElementsAre(::testing::HasSubstr(GetParam().finding)));
}

INSTANTIATE_TEST_SUITE_P(, WoundedHashMapTest, ::testing::ValuesIn(wounds),
                         ::testing::PrintToStringParamName());

TEST_F(HashMapTest, ADirectoryThatLeadsAstrayGivesAnErrorAndNoEndlessSearch) {
  const Model model = fill(600);
  const Section section = heap->write();
  first_segment(table_in(*map)).is_merged = 1;
  EXPECT_THAT([&] { content_of(*map); }, fails_with(ErrorCode::damaged, "wrong segment"));
  first_segment(table_in(*map)).is_merged = 0;
  EXPECT_TRUE(content_of(*map) == model);
}

TEST_F(HashMapTest, ALaterLayoutIsRefusedByName) {
  {
    const Section section = heap->write();
    scribble_on(header().link.version) = 2;
  }
  open("");
  const auto is_refused = fails_with(ErrorCode::unsupported, "hash map of layout version 2");
  EXPECT_THAT([&] { return map->get("key"); }, is_refused);
  EXPECT_THAT([&] { Heap::verify(path); }, is_refused);
}

TEST_F(HashMapTest, AFlippedBitFailsTheKeysInItsChunkAndNoOthers) {
  const Model model = fill(200, 30'000);
  std::uint64_t offset = 0;
  map->read("199", [&](std::string_view value) {
    offset = reinterpret_cast<std::uintptr_t>(value.data()) - heap->stats().address;
  });
  heap->compact();
  heap->close();
  std::fstream(path / "image")
      .seekp(static_cast<std::streamoff>(offset))
      .put(static_cast<char>(model.at("199")[0] ^ 1));

  EXPECT_THAT(Heap::verify(path).problems, ::testing::Not(::testing::IsEmpty()));
  open("");
  const auto is_damaged = fails_with(ErrorCode::damaged, "image");
  EXPECT_THAT([&] { return map->get("199"); }, is_damaged);
  EXPECT_THAT([&] { map->put("199", "new"); }, is_damaged);
  EXPECT_THAT([&] { map->erase("199"); }, is_damaged);
  EXPECT_THAT([&] { content_of(*map); }, is_damaged);
  EXPECT_TRUE(map->get("0") == model.at("0"));
  EXPECT_EQ(map->size(), model.size());
}

}  // namespace
}  // namespace perdure::testing
