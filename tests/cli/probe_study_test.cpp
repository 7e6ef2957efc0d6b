// The study's figures mean something only if its structures work, and write back all that they change.

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <random>
#include <set>

#include "base/mapping.hpp"
#include "cli/probe/study/binary_tree.hpp"
#include "cli/probe/study/cuckoo_table.hpp"
#include "cli/probe/study/linked_queue.hpp"
#include "cli/probe/study/logs.hpp"
#include "cli/probe/study/lru_list.hpp"
#include "cli/probe/study/red_black_tree.hpp"

namespace perdure::cli::probe {
namespace {

/// Some memory, and a copy of it that gets only what is written back and fenced.
class StudyStructure : public ::testing::Test, public Lines {
 protected:
  void write_back(Bytes range) noexcept override {
    const auto start = static_cast<std::size_t>(range.data() - memory.data());
    for (std::size_t at = align_down(start, line_bytes); at < start + range.size(); at += line_bytes) {
      std::memcpy(pending[at].data(), memory.data() + at, line_bytes);
    }
  }
  void stream(std::byte* /*destination*/, Bytes /*lines*/) noexcept override { ADD_FAILURE(); }
  void fence_from(CallSite /*site*/) noexcept override {
    for (const auto& [at, line] : pending) std::memcpy(durable.data() + at, line.data(), line_bytes);
    pending.clear();
    ++fences;
  }

  [[nodiscard]] bool is_all_durable() const {
    return std::memcmp(memory.data(), durable.data(), size_bytes) == 0;
  }

  template <class Set>
  void compare_with_a_set(Set& set, const std::function<void()>& check = [] {}) {
    std::set<std::uint64_t> model;
    int inserts = 0;
    for (int step = 0; step < 10'000; ++step) {
      const std::uint64_t key = 1 + random() % (2 * size_bytes / Set::bytes_per_key);
      ASSERT_EQ(set.contains(key), model.contains(key));
      const bool erased = set.erase(key, barrier);
      ASSERT_EQ(erased, model.erase(key) == 1);
      if (!erased && set.insert(key, barrier)) inserts += model.insert(key).second ? 1 : 0;
      ASSERT_TRUE(is_all_durable());
      if (step % 10 == 0) check();
    }
    EXPECT_GT(inserts, 4000);
  }

  /// Returns the fences of a transaction.
  template <class Log>
  int compare_with_a_list() {
    constexpr int transactions = 20;
    LruList list(memory.bytes().first(size_bytes / 2));
    std::memcpy(durable.data(), memory.data(), size_bytes);
    Log log(memory.bytes().subspan(size_bytes / 2), barrier);
    std::list<std::uint64_t> order;
    for (std::uint64_t key = 1; key <= list.size(); ++key) order.push_back(key);
    std::map<std::uint64_t, std::uint64_t> data;
    for (int step = 1; step <= transactions * 10; ++step) {
      const std::uint64_t key = 1 + random() % list.size();
      if (step % 2 == 0) {
        list.write(key, data[key] = random(), log);
      } else {
        EXPECT_EQ(list.read(key, log), data[key]);
      }
      EXPECT_EQ(list.peek(key, log), data[key]);
      order.remove(key);
      order.push_front(key);
      if (step % 10 != 0) continue;
      log.commit();
      EXPECT_TRUE(is_all_durable());
      std::uint64_t at = 0;
      for (const std::uint64_t expected : order) EXPECT_EQ(at = list.older_than(at), expected);
    }
    return fences / transactions;
  }

  static constexpr std::size_t size_bytes = 8 * kib;
  Mapping memory{size_bytes};
  Mapping durable{size_bytes};
  std::map<std::size_t, std::array<std::byte, line_bytes>> pending;
  int fences = 0;
  Barrier barrier{this};
  std::mt19937_64 random{1};
};

int checked_black_height(const RedBlackTree::Node* node, const RedBlackTree::Node* parent) {
  if (node == nullptr) return 0;
  EXPECT_EQ(node->parent, parent);
  EXPECT_FALSE(node->is_red && (parent == nullptr || parent->is_red));
  const int height = checked_black_height(node->children[0], node);
  EXPECT_EQ(checked_black_height(node->children[1], node), height);
  return height + (node->is_red ? 0 : 1);
}

TEST_F(StudyStructure, TheBinaryTreeIsADurableSet) {
  BinaryTree tree(memory.bytes());
  compare_with_a_set(tree);
}

TEST_F(StudyStructure, TheRedBlackTreeIsADurableSetAndStaysBalanced) {
  RedBlackTree tree(memory.bytes());
  compare_with_a_set(tree, [&] { checked_black_height(tree.top(), nullptr); });
}

TEST_F(StudyStructure, TheCuckooTableIsADurableSet) {
  CuckooTable table(memory.bytes());
  compare_with_a_set(table);
}

TEST_F(StudyStructure, TheQueueIsDurableAndInOrder) {
  LinkedQueue queue(memory.bytes());
  std::deque<std::uint64_t> model;
  for (std::uint64_t step = 0; step < 2000; ++step) {
    if (model.empty() || random() % 2 == 0) {
      if (queue.push(step, barrier)) model.push_back(step);
    } else {
      ASSERT_EQ(queue.pop(barrier), model.front());
      model.pop_front();
    }
    ASSERT_TRUE(is_all_durable());
  }
}

TEST_F(StudyStructure, UndoFencesBeforeEachStore) {
  EXPECT_EQ(compare_with_a_list<UndoLog>(), 10 * 6 + 5 + 2);
}

TEST_F(StudyStructure, RedoFencesOnlyAtTheCommit) { EXPECT_EQ(compare_with_a_list<RedoLog>(), 4); }

}  // namespace
}  // namespace perdure::cli::probe
