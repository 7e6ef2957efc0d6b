// The ready services, called directly.

#include <gmock/gmock.h>
#include <perdure/replica.hpp>

#include <thread>

#include "replica/service_models.hpp"
#include "support/errors.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing::models {
namespace {

using replica::Footprint;
using replica::GraphService;
using replica::MapService;
using replica::VotesService;

/// A service with a heap of its own, and no cluster.
template <class Service>
class Alone {
 public:
  explicit Alone(std::string_view options = "durability=none") : heap(Heap::open(dir / "heap", options)) {
    service.open(heap);
  }

  std::string call(const std::string& request, bool as_update) {
    const Section section = heap.write();
    std::string reply;
    const replica::Request wrapped{request, {}, 0};
    as_update ? service.update(wrapped, reply) : service.read(wrapped, reply);
    return reply;
  }
  std::string call(const std::string& request) { return call(request, is_update(request)); }

  [[nodiscard]] bool commute(const std::string& first, const std::string& second) const {
    Footprint left;
    Footprint right;
    service.footprint(first, left);
    service.footprint(second, right);
    if (left.is_everything() || right.is_everything()) return false;
    for (const Footprint::Touch& one : left.touches()) {
      for (const Footprint::Touch& other : right.touches()) {
        if (one.key_hash == other.key_hash && (one.is_change || other.is_change)) return false;
      }
    }
    return true;
  }

  void expect_refusal(const std::string& request, const std::string& cause) {
    EXPECT_THAT([&] { call(request); }, fails_with(ErrorCode::invalid_argument, cause));
  }

  TempDir dir;
  Heap heap;
  Service service;
};

template <class Contents>
std::uint64_t digest_of(Contents& contents) {
  replica::Digest digest;
  contents.digest(digest);
  return digest.value();
}

template <class Model>
class ReadyService : public ::testing::Test {
 protected:
  Model model;
  Alone<typename Model::Service> alone;
};

using Models = ::testing::Types<MapModel, GraphModel, VotesModel>;
TYPED_TEST_SUITE(ReadyService, Models, );

TYPED_TEST(ReadyService, AnswersAsItsModelDoes) {
  for (int step = 0; step < 3000; ++step) {
    const Exchange exchange = this->model.next();
    ASSERT_EQ(this->alone.call(exchange.request), exchange.reply) << "step " << step;
    ASSERT_EQ(digest_of(this->alone.service), digest_of(this->model)) << "step " << step;
  }
}

TYPED_TEST(ReadyService, WhatItSaysCommutesIsTheSameInBothOrders) {
  auto& target = this->alone;
  int swapped_updates = 0;
  for (int step = 0; step < 4000; ++step) {
    const Exchange first = this->model.next();
    const Exchange second = this->model.next();
    const bool is_swapped = target.commute(first.request, second.request);
    if (is_swapped && is_update(first.request) && is_update(second.request)) ++swapped_updates;
    for (const Exchange* exchange : {is_swapped ? &second : &first, is_swapped ? &first : &second})
      ASSERT_EQ(target.call(exchange->request), exchange->reply) << "step " << step;
    ASSERT_EQ(digest_of(target.service), digest_of(this->model)) << "step " << step;
  }
  EXPECT_GT(swapped_updates, 400);
}

TYPED_TEST(ReadyService, CommutingRequestsMayRunAtOnce) {
  std::vector<Exchange> group;
  for (int step = 0; step < 1500; ++step) {
    Exchange exchange = this->model.next();
    const auto commutes = [&](const Exchange& other) {
      return this->alone.commute(other.request, exchange.request);
    };
    if (!std::ranges::all_of(group, commutes)) {
      std::vector<std::jthread> threads;
      for (Exchange& member : std::exchange(group, {})) {
        threads.emplace_back([this, step, own = std::move(member)] {
          EXPECT_EQ(this->alone.call(own.request), own.reply) << "before step " << step;
        });
      }
    }
    group.push_back(std::move(exchange));
  }
}

TYPED_TEST(ReadyService, RefusesMalformedRequestsAndChangesNothing) {
  auto& target = this->alone;
  for (int step = 0; step < 120; ++step) {
    const std::uint64_t before = digest_of(this->model);
    const Exchange exchange = this->model.next();
    const std::string& request = exchange.request;
    for (std::size_t length = 0; length < request.size(); length += length < 30 ? 1 : 50)
      target.expect_refusal(request.substr(0, length), "cut short");
    target.expect_refusal(request + '\0', "too long");
    target.expect_refusal("Z" + request.substr(1), "no request that starts with the byte 0x5a");
    EXPECT_THAT(
        [&] { target.call(request, !is_update(request)); },
        fails_with(ErrorCode::invalid_argument, is_update(request) ? "has no read" : "has no update"));
    ASSERT_EQ(digest_of(target.service), before);
    ASSERT_EQ(target.call(request), exchange.reply);
  }
}

// Any other failure would stop every member that ran the request.
TYPED_TEST(ReadyService, AnswersOrRefusesAGarbledRequest) {
  std::mt19937 random(4);
  int refusals = 0;
  for (int step = 0; step < 2000; ++step) {
    std::string request = this->model.next().request;
    const std::size_t place = random() % request.size();
    request[place] = static_cast<char>(random());
    const std::uint64_t before = digest_of(this->alone.service);
    try {
      this->alone.call(request);
    } catch (const Error& error) {
      ++refusals;
      ASSERT_EQ(error.code(), ErrorCode::invalid_argument) << error.what();
      ASSERT_EQ(digest_of(this->alone.service), before);
    }
  }
  EXPECT_GT(refusals, 100);
}

TYPED_TEST(ReadyService, GoesOnInACopyOfItsHeapAtAnotherAddress) {
  Alone<typename TypeParam::Service> stored("");
  const auto run = [&] {
    for (int step = 0; step < 200; ++step) {
      const Exchange exchange = this->model.next();
      ASSERT_EQ(stored.call(exchange.request), exchange.reply);
    }
  };
  run();
  stored.heap.backup(stored.dir / "copy");
  Heap copy = Heap::open(stored.dir / "copy");
  ASSERT_NE(copy.stats().address, stored.heap.stats().address);
  stored.heap = std::move(copy);
  stored.service.open(stored.heap);
  EXPECT_EQ(digest_of(stored.service), digest_of(this->model));
  run();
}

TEST(MapService, TakesKeysAndValuesUpToItsLimits) {
  Alone<MapService> map;
  const std::string key(MapService::max_key_bytes, 'k');
  const std::string value(MapService::max_value_bytes, 'v');
  EXPECT_EQ(map.call("P" + text(key) + text(value)), flag(true));
  map.expect_refusal("P" + text(key + 'k') + text(""), "a key of 65537 bytes is too long");
  map.expect_refusal("P" + text(key) + text(value + 'v'), "a value of 1048577 bytes is too long");
  map.expect_refusal("C" + text(key) + optional_text(value) + optional_text(value + 'v'), "too long");
  map.expect_refusal("l" + text("") + word(0), "ask for 1 to 10000");
  map.expect_refusal("l" + text("") + word(MapService::max_page_entries + 1), "ask for 1 to 10000");
  EXPECT_TRUE(map.call("l" + text("") + word(MapService::max_page_entries)) ==
              flag(false) + text(key) + text(value));
}

TEST(MapService, EndsAPageAtItsSizeLimit) {
  Alone<MapService> map;
  const std::string value(MapService::max_page_bytes / 2 - 1, 'v');
  for (const char* key : {"a", "b", "c"}) map.call("P" + text(key) + text(value));
  EXPECT_TRUE(map.call("l" + text("") + word(10)) ==
              optional_text("c") + text("a") + text(value) + text("b") + text(value));
}

TEST(MapService, ServesTheMapThatCommandsUse) {
  Alone<MapService> map;
  map.heap.root<Map>("default").put("loaded", "before");
  EXPECT_EQ(map.call("g" + text("loaded")), flag(true) + "before");
}

TEST(GraphService, EdgesCommuteUnlessTheyShareAVertex) {
  const Alone<GraphService> graph;
  const auto add = [](std::uint64_t from, std::uint64_t to) { return "A" + word(from) + word(to); };
  EXPECT_TRUE(graph.commute(add(1, 2), add(3, 4)));
  for (const std::string& other : {add(1, 3), add(3, 1), add(2, 3), add(3, 2)})
    EXPECT_FALSE(graph.commute(add(1, 2), other));
}

TEST(GraphService, WritersOfDisjointEdgesShareItsShards) {
  constexpr std::uint64_t writers = 4;
  constexpr std::uint64_t vertices_each = 50;
  Alone<GraphService> graph;
  {
    std::vector<std::jthread> threads;
    threads.reserve(writers);
    for (std::uint64_t writer = 0; writer < writers; ++writer) {
      threads.emplace_back([&graph, first = writer * vertices_each] {
        for (std::uint64_t edge = 0; edge < vertices_each * vertices_each; ++edge) {
          const std::string to = word(first + edge % vertices_each);
          graph.call("A" + word(first + edge / vertices_each) + to);
          ASSERT_EQ(graph.call("i" + to), word(edge / vertices_each + 1));
        }
      });
    }
  }
  EXPECT_EQ(graph.call("s"), word(writers * vertices_each) + word(writers * vertices_each * vertices_each));
}

TEST(GraphService, RefusesAPagePastItsLimit) {
  Alone<GraphService> graph;
  const std::string start = word(1) + word(0);
  EXPECT_EQ(graph.call("f" + start + word(GraphService::max_page_vertices)), flag(false));
  graph.expect_refusal("f" + start + word(GraphService::max_page_vertices + 1), "ask for 1 to 100000");
  graph.expect_refusal("b" + start + word(0), "ask for 1 to 100000");
}

TEST(VotesService, TakesTitlesAndListsUpToItsLimits) {
  Alone<VotesService> votes;
  const std::string title(VotesService::max_title_bytes, 't');
  votes.expect_refusal("S" + word(1) + text(title + 't'), "a title of 4097 bytes is too long");
  EXPECT_EQ(votes.call("S" + word(1) + text(title)), flag(true) + word(0));
  votes.expect_refusal("t" + word(0), "ask for 1 to 1000");
  votes.expect_refusal("t" + word(VotesService::max_top_articles + 1), "ask for 1 to 1000");
  EXPECT_EQ(votes.call("t" + word(VotesService::max_top_articles)), word(1) + word(0) + text(title));
}

TEST(VotesService, KeepsEachArticleInTheShardThatTheManualNames) {
  Alone<VotesService> votes;
  const std::array<int, 8> shard_of_id{0, 4, 1, 6, 3, 0, 5, 2};
  for (std::uint64_t id = 0; id < shard_of_id.size(); ++id) {
    votes.call("S" + word(id) + text(""));
    const std::string root = "votes.scores." + std::to_string(shard_of_id[id]);
    EXPECT_TRUE(votes.heap.root<PriorityQueue<std::uint64_t>>(root).contains(id)) << id;
  }
}

}  // namespace
}  // namespace perdure::testing::models
