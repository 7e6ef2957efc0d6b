// What users of strings, queues, priority queues and graphs expect of them.

#include <perdure/graph.hpp>
#include <perdure/priority_queue.hpp>
#include <perdure/queue.hpp>
#include <perdure/string.hpp>

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>
#include <set>
#include <sstream>

#include "collections/fixture.hpp"

namespace perdure::testing {
namespace {

using namespace std::string_literals;
using namespace std::string_view_literals;

using Strings = InAHeap;

struct FailsAfterOne {
  using value_type = char;
  using difference_type = std::ptrdiff_t;

  char operator*() const { return index == 0 ? 'x' : throw std::domain_error("undecodable"); }
  FailsAfterOne& operator++() { return ++index, *this; }
  FailsAfterOne operator++(int) { return {index++}; }
  bool operator==(const FailsAfterOne&) const = default;

  int index = 0;
};

TEST_F(Strings, KeepTheirTerminatorIfAnAppendThrows) {
  auto& text = heap_.root<String>("s");
  text.reserve(20);
  text = "ab";
  EXPECT_THROW(text.append(FailsAfterOne{0}, FailsAfterOne{3}), std::domain_error);
  EXPECT_STREQ(text.c_str(), "ab");
  reopen();
}

TEST_F(InAHeap, NearlyFullQueueIsNotRebuiltByEachRange) {
  auto& queue = heap_.root<Queue<int>>("q");
  queue.reserve(200);
  while (queue.size() + 1 < queue.capacity()) queue.push(0);
  int moves = 0;
  for (int round = 0; round < 50; ++round) {
    queue.pop();
    queue.pop();
    const int* const oldest = &std::as_const(queue).front();
    queue.push_range(std::array{1, 2});
    moves += oldest == &std::as_const(queue).front() ? 0 : 1;
  }
  EXPECT_LE(moves, 1);
}

TEST_F(Strings, MixWithTheStandardKindsOfText) {
  auto& text = heap_.root<String>("s");
  EXPECT_STREQ(text.c_str(), "");
  EXPECT_EQ(text[0], '\0');
  text = "b"s;
  text = text + "c";
  text.insert(0, "a"sv).append(2, 'd');
  text += text;
  EXPECT_TRUE(text == "abcddabcdd" && "abcddabcdd"s == text && text > "abc"sv && "b" > text);
  EXPECT_TRUE(text.starts_with("ab") && text.ends_with('d') && text.contains("dda") && !text.contains('z'));
  EXPECT_EQ(text.find("cd", 3), 7U);
  EXPECT_EQ(text.substr(8), "dd");
  EXPECT_EQ(std::hash<String>{}(text), std::hash<std::string>{}(std::string(text)));
  text.erase(std::remove(text.begin(), text.end(), 'd'), text.end());
  std::ostringstream printed;
  printed << text << '<' + text.str() << ">" + text;
  EXPECT_EQ(printed.str(), "abcabc<abcabc>abcabc");
}

TEST_F(Strings, HoldZeroBytesAndRefuseAPositionPastTheEnd) {
  heap_.root<String>("s").assign("a\0b", 3);
  reopen();
  auto& text = heap_.root<String>("s");
  EXPECT_THROW(text.insert(4, "x"), std::out_of_range);
  EXPECT_THROW(text.erase(String::npos), std::out_of_range);
  EXPECT_THROW(static_cast<void>(text.at(3)), std::out_of_range);
  EXPECT_THROW(text.append(String::npos, 'x'), std::length_error);
  EXPECT_TRUE(text == "a\0b"sv);
}

using Queues = InAHeap;

TEST_F(Queues, ReuseTheirRingAndCanBeSortedAcrossItsEnd) {
  auto& queue = heap_.root<Queue<int>>("q");
  EXPECT_THROW(queue.pop(), std::out_of_range);
  EXPECT_EQ(queue.try_pop(), std::nullopt);
  queue = {0, 0, 0, 0};
  const std::size_t capacity = queue.capacity();
  for (int number = 100; number > 0; --number) {
    queue.pop();
    queue.push(number);
    const auto section = heap_.write();
    std::ranges::sort(queue, std::greater());
  }
  EXPECT_EQ(queue.capacity(), capacity);
  EXPECT_TRUE(queue == Queue({1, 0, 0, 0}));
}

using PriorityQueues = InAHeap;

TEST_F(PriorityQueues, BreakTiesByKeyWhateverTheHistory) {
  using Stories = PriorityQueue<int>;
  using Entry = Stories::value_type;
  auto& one = heap_.root<Stories>("one");
  auto& other = heap_.root<Stories>("other");
  for (const int key : {256, -1, 3, 7, 7}) one.add(key, 1);
  for (const int key : {7, 3, 7, -1, 256}) other.add(key, 1);
  EXPECT_TRUE(one == other);
  EXPECT_THAT(one.top(3), ElementsAre(Entry{7, 2}, Entry{-1, 1}, Entry{3, 1}));
  EXPECT_EQ(other.top(SIZE_MAX), one.top(4));
  EXPECT_THAT(one.top(0), IsEmpty());
  one.pop();
  swap(one, other);
  EXPECT_TRUE(one.contains(7) && !other.contains(7) && one != other);
}

struct Deadlines {
  PriorityQueue<String, double, std::greater<>> tasks = {{"later", 2.5}, {"", 9}, {"soon", 0.5}};
};

TEST_F(PriorityQueues, PutTheLeastFirstWithGreater) {
  heap_.root<Deadlines>("deadlines");
  reopen();
  auto& tasks = heap_.root<Deadlines>("deadlines").tasks;
  std::vector<std::string> order;
  while (const auto next = tasks.try_pop()) order.push_back(next->key);
  EXPECT_THAT(order, ElementsAre("soon", "later", ""));
}

TEST_F(PriorityQueues, RefuseWhatHasNoAnswerAndStayAsTheyWere) {
  auto& scores = heap_.root<PriorityQueue<String, double>>("scores");
  EXPECT_THROW(scores.pop(), std::out_of_range);
  EXPECT_THROW(static_cast<void>(scores.top()), std::out_of_range);
  EXPECT_THROW(static_cast<void>(scores.at("none")), std::out_of_range);
  EXPECT_THAT([&] { scores.push("nan", std::numeric_limits<double>::quiet_NaN()); },
              fails_with(ErrorCode::invalid_argument, "NaN"));
  EXPECT_THAT([&] { scores.push(std::string(65537, 'k'), 1); },
              fails_with(ErrorCode::invalid_argument, "too long"));
  EXPECT_TRUE(scores.empty());
  auto& counts = heap_.root<PriorityQueue<int, unsigned>>("counts");
  counts.add(1, 2);
  EXPECT_EQ(counts.add(1, -1), 1U);
  EXPECT_THROW(counts.add(1, -2), std::overflow_error);
  EXPECT_EQ(counts.at(1), 1U);
  EXPECT_THAT([] { const PriorityQueue<int> on_the_stack; },
              fails_with(ErrorCode::misuse, "lives in a heap"));
}

TEST_F(PriorityQueues, DrainInOrderAndGiveMemoryBack) {
  auto& queue = heap_.root<PriorityQueue<int, int>>("q");
  const std::uint64_t empty_bytes = heap_.stats().allocated_bytes;
  constexpr int count = 3001;
  for (int key = 0; key < count; ++key) queue.push(key, key * 1234 % count);
  for (int priority = count; priority-- > 0; queue.pop()) ASSERT_EQ(queue.top().priority, priority);
  EXPECT_LT(heap_.stats().allocated_bytes, empty_bytes + 10'000);
}

static_assert(std::ranges::forward_range<Graph::Neighbors> && std::ranges::sized_range<Graph::Neighbors>);

struct Triangle {
  Graph graph = {{1, 2}, {2, 3}, {3, 1}, {2, 2}};
};

using Graphs = InAHeap;

TEST_F(Graphs, KnowBothEndsOfEachEdge) {
  Graph& graph = heap_.root<Triangle>("one").graph;
  Graph& other = heap_.root<Triangle>("other").graph;
  EXPECT_TRUE(graph == other && graph.has_edge(1, 2) && !graph.has_edge(2, 1) && !graph.has_edge(9, 1));
  EXPECT_THAT(graph.successors(2), ElementsAre(2, 3));
  EXPECT_THAT(graph.predecessors(2), ElementsAre(1, 2));
  EXPECT_TRUE(graph.successors(9).empty() && graph.in_degree(9) == 0 && !graph.has_vertex(9));
  EXPECT_TRUE(graph.erase_vertex(2));
  EXPECT_THAT(graph.vertices(), ElementsAre(1, 3));
  EXPECT_TRUE(graph.edge_count() == 1 && graph.out_degree(1) == 0 && graph != other);
  swap(graph, other);
  other.clear();
  EXPECT_TRUE(other.empty() && other.edge_count() == 0 && graph.edge_count() == 4);
  reopen();
}

TEST_F(Graphs, KeepTheNeighboursOfAHubSortedAsItGrowsAndShrinks) {
  std::vector<Graph::Vertex> followers(3000);
  std::iota(followers.begin(), followers.end(), UINT64_MAX - 2999);
  std::mt19937_64 random(1);
  std::shuffle(followers.begin() + 1000, followers.end(), random);
  for (const Graph::Vertex follower : followers) heap_.root<Graph>("g").add_edge(follower, 0);
  std::set<Graph::Vertex> model(followers.begin(), followers.end());
  std::shuffle(followers.begin() + 500, followers.end(), random);
  for (const Graph::Vertex follower : followers) {
    if (model.size() % 750 == 0 || model.size() == 100) {
      reopen();
      ASSERT_TRUE(std::ranges::equal(heap_.root<Graph>("g").predecessors(0), model));
    }
    ASSERT_TRUE(heap_.root<Graph>("g").erase_edge(follower, 0));
    model.erase(follower);
  }
  reopen();
  EXPECT_EQ(heap_.root<Graph>("g").in_degree(0), 0U);
}

}  // namespace
}  // namespace perdure::testing
