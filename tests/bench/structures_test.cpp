#include <gtest/gtest.h>

#include <limits>
#include <map>

#include "audited_arena.hpp"
#include "structures/b_plus_tree.hpp"
#include "structures/chained_hash_map.hpp"
#include "structures/red_black_tree.hpp"
#include "structures/skip_list.hpp"

namespace perdure::bench {
namespace {

using WordModel = std::map<std::uint64_t, std::uint64_t>;

template <class Structure>
class Audited {
 public:
  bool insert(std::uint64_t key, std::uint64_t value) {
    return arena.transact([&] { return structure->insert(arena, key, value); });
  }

  [[nodiscard]] WordModel checked_entries() const {
    WordModel entries;
    structure->check(
        [&](std::uint64_t key, std::uint64_t value) { EXPECT_TRUE(entries.emplace(key, value).second); });
    return entries;
  }

  AuditedArena arena;
  Structure* structure = arena.transact([&] { return create_empty<Structure>(arena, 500); });
};

template <class Structure>
class BenchStructure : public ::testing::Test, public Audited<Structure> {};

using AllStructures = ::testing::Types<ChainedHashMap<std::uint64_t>, RedBlackTree<std::uint64_t>,
                                       SkipList<std::uint64_t>, BPlusTree<std::uint64_t>>;
TYPED_TEST_SUITE(BenchStructure, AllStructures, );

TYPED_TEST(BenchStructure, AgreesWithStdMapAndDeclaresEveryChange) {
  constexpr std::uint64_t key_limit = 4000;
  WordModel model;
  EXPECT_EQ(this->checked_entries(), model);
  const auto insert = [&](std::uint64_t key) {
    const std::uint64_t value = scramble(model.size());
    EXPECT_EQ(this->insert(key, value), model.emplace(key, value).second) << key;
  };
  for (std::uint64_t step = 0; step < 200; ++step) {
    insert(200 - step);
    insert(key_limit - 200 + step);
  }
  Random random(1);
  for (int step = 0; step < 3000; ++step) insert(random.next() % key_limit);
  insert(0);
  insert(std::numeric_limits<std::uint64_t>::max());

  EXPECT_EQ(this->checked_entries(), model);
  for (std::uint64_t key = 0; key <= key_limit; ++key) {
    const std::uint64_t* value = this->structure->find(this->arena, key);
    ASSERT_EQ(value != nullptr, model.contains(key)) << key;
    if (value != nullptr) {
      EXPECT_EQ(*value, model.at(key));
    }
  }
}

TYPED_TEST(BenchStructure, CheckFindsAKeyOutOfPlace) {
  for (std::uint64_t index = 1; index <= 200; ++index) this->insert(scramble(index), 0);
  ASSERT_EQ(this->checked_entries().size(), 200U);
  this->arena.replace_word(scramble(100), scramble(101));
  EXPECT_THROW(static_cast<void>(this->checked_entries()), std::runtime_error);
}

template <class Structure>
double ranges_for_an_insert() {
  constexpr std::uint64_t keys = 1000;
  Audited<Structure> audited;
  std::size_t ranges = 0;
  for (std::uint64_t index = 0; index < keys; ++index) {
    audited.insert(scramble(index), index);
    ranges += audited.arena.declared_ranges();
  }
  return static_cast<double>(ranges) / keys;
}

// A needless range would cost libpmemobj more than it costs Perdure.
TEST(BenchStructures, DeclareFewRanges) {
  EXPECT_EQ(ranges_for_an_insert<ChainedHashMap<std::uint64_t>>(), 1);
  EXPECT_LT(ranges_for_an_insert<RedBlackTree<std::uint64_t>>(), 3.1);
  EXPECT_LT(ranges_for_an_insert<SkipList<std::uint64_t>>(), 1.3);
  EXPECT_LT(ranges_for_an_insert<BPlusTree<std::uint64_t>>(), 1.15);
}

TEST(BenchStructures, RedBlackTreeErasesAsStdMapDoes) {
  Audited<RedBlackTree<std::uint64_t>> tree;
  WordModel model;
  const auto erase = [&](std::uint64_t key) {
    EXPECT_EQ(tree.arena.transact([&] { return tree.structure->erase(tree.arena, key); }),
              model.erase(key) == 1);
  };
  Random random(2);
  for (std::uint64_t step = 0; step < 3000; ++step) {
    const std::uint64_t key = random.next() % 100;
    if (random.next() % 2 == 0) {
      erase(key);
    } else {
      EXPECT_EQ(tree.insert(key, step), model.emplace(key, step).second);
    }
    ASSERT_EQ(tree.checked_entries(), model) << step;
  }
  while (!model.empty()) erase(model.begin()->first);
  EXPECT_EQ(tree.checked_entries(), model);
  EXPECT_EQ(tree.arena.blocks(), 1U);
}

}  // namespace
}  // namespace perdure::bench
