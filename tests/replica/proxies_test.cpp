// The ready services in a cluster, through their typed clients.

#include <gmock/gmock.h>
#include <perdure/replica.hpp>

#include "replica/local_cluster.hpp"
#include "replica/service_models.hpp"
#include "support/errors.hpp"

namespace perdure::testing::models {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

template <class Service>
LocalCluster debugging_cluster() {
  return {3, [] { return std::make_unique<Service>(); }, "debug=on,workers=3"};
}

template <class Model>
class ReplicatedService : public ::testing::Test {};

using ReplicatedModels = ::testing::Types<MapModel, GraphModel, VotesModel>;
TYPED_TEST_SUITE(ReplicatedService, ReplicatedModels, );

TYPED_TEST(ReplicatedService, MembersThatReorderCommutingUpdatesAgreeWithTheModel) {
  using Service = typename TypeParam::Service;
  LocalCluster cluster = debugging_cluster<Service>();
  ASSERT_TRUE(cluster.has_voters(3));
  replica::Client client(Service::service_name, cluster.client_options());
  TypeParam model;
  for (int round = 0; round < 5; ++round) {
    // Only the last read is sent, since one that is retried may see later updates.
    std::vector<std::string> replies;
    for (bool is_last = false; !is_last;) {
      const Exchange exchange = model.next();
      is_last = replies.size() >= 200 && !is_update(exchange.request);
      if (is_last) client.send_read(exchange.request);
      if (is_update(exchange.request)) client.send_update(exchange.request);
      if (client.pending() > replies.size()) replies.push_back(exchange.reply);
    }
    for (const std::string& reply : replies) ASSERT_EQ(client.receive(), reply) << "round " << round;
  }
  EXPECT_THAT([&] { client.update("E"); }, fails_with(ErrorCode::invalid_argument, "cut short"));
  EXPECT_TRUE(cluster.agrees());
  EXPECT_GT(cluster.status(cluster.leader()).requests_run_concurrently, 0U);
}

TEST(MapClient, ReadsWhatItWrote) {
  const LocalCluster cluster = debugging_cluster<replica::MapService>();
  replica::MapClient map(cluster.client_options());
  EXPECT_TRUE(map.put("a", "old"));
  EXPECT_FALSE(map.put("a", ""));
  EXPECT_EQ(map.get("a"), "");
  EXPECT_EQ(map.get("b"), std::nullopt);
  EXPECT_FALSE(map.compare_and_swap("b", "", "2"));
  EXPECT_TRUE(map.compare_and_swap("b", std::nullopt, "2"));
  EXPECT_FALSE(map.erase("c"));

  map.send_put("c", "3");
  map.send_compare_and_swap("c", "2", std::nullopt);
  map.send_erase("d");
  const std::string too_long(replica::MapService::max_key_bytes + 1, 'k');
  EXPECT_THAT([&] { map.send_get(too_long); }, fails_with(ErrorCode::invalid_argument, "too long"));
  map.send_get("c");
  map.flush();
  ASSERT_EQ(map.pending(), 4U);
  for (const bool result : {true, false, false}) EXPECT_EQ(map.receive().result, result);
  EXPECT_EQ(map.receive().value, "3");

  EXPECT_EQ(map.size(), 3U);
  const replica::MapPage first = map.list("", 2);
  EXPECT_THAT(first.entries, ElementsAre(Pair("a", ""), Pair("b", "2")));
  EXPECT_EQ(first.next, "c");
  EXPECT_TRUE(map.erase("c"));
  const replica::MapPage second = map.list("c");
  EXPECT_THAT(second.entries, IsEmpty());
  EXPECT_EQ(second.next, std::nullopt);
}

TEST(GraphClient, SeesAnEdgeFromBothEnds) {
  const LocalCluster cluster = debugging_cluster<replica::GraphService>();
  replica::GraphClient graph(cluster.client_options());
  for (const std::uint64_t follower : {3, 1, 2}) EXPECT_TRUE(graph.add_edge(follower, 9));
  EXPECT_FALSE(graph.add_vertex(9));
  EXPECT_TRUE(graph.has_edge(1, 9));
  EXPECT_FALSE(graph.has_edge(9, 1));
  EXPECT_EQ(graph.in_degree(9), 3U);
  EXPECT_EQ(graph.out_degree(9), 0U);
  EXPECT_THAT(graph.successors(1).vertices, ElementsAre(9));
  const replica::NeighborPage page = graph.predecessors(9, 2, 1);
  EXPECT_THAT(page.vertices, ElementsAre(2));
  EXPECT_EQ(page.next, 3U);
  EXPECT_TRUE(graph.erase_edge(1, 9));
  EXPECT_TRUE(graph.has_vertex(1));
  EXPECT_TRUE(graph.erase_vertex(2));
  EXPECT_EQ(graph.size(), (replica::GraphSize{.vertices = 3, .edges = 1}));

  graph.send_add_vertex(4);
  graph.send_add_edge(4, 9);
  graph.send_erase_edge(9, 4);
  graph.send_erase_vertex(1);
  graph.send_has_vertex(1);
  graph.send_has_edge(4, 9);
  graph.send_out_degree(9);
  graph.send_in_degree(9);
  for (const std::uint64_t reply : {1, 1, 0, 1, 0, 1, 0, 2}) EXPECT_EQ(graph.receive(), reply);
}

TEST(VotesClient, AVoteDownBringsAnotherArticleIntoTheTop) {
  using replica::Article;
  const LocalCluster cluster = debugging_cluster<replica::VotesService>();
  replica::VotesClient votes(cluster.client_options());
  for (const std::uint64_t id : {3, 2, 1}) EXPECT_TRUE(votes.submit(id, "story " + std::to_string(id)));
  EXPECT_FALSE(votes.submit(1, "again"));
  EXPECT_EQ(votes.vote_up(3), 1);
  EXPECT_EQ(votes.vote_up(4), std::nullopt);
  EXPECT_THAT(votes.top(2), ElementsAre(Article{3, 1, "story 3"}, Article{1, 0, "story 1"}));
  EXPECT_EQ(votes.vote_down(1), -1);
  EXPECT_THAT(votes.top(2), ElementsAre(Article{3, 1, "story 3"}, Article{2, 0, "story 2"}));
  EXPECT_EQ(votes.get(1), (Article{1, -1, "story 1"}));
  EXPECT_TRUE(votes.erase(1));
  EXPECT_EQ(votes.get(1), std::nullopt);

  votes.send_submit(5, "late");
  votes.send_vote_up(3);
  votes.send_vote_down(5);
  votes.send_erase(3);
  votes.send_erase(3);
  for (const std::int64_t score : {0, 2, -1, 2}) EXPECT_EQ(votes.receive(), score);
  EXPECT_EQ(votes.receive(), std::nullopt);
}

}  // namespace
}  // namespace perdure::testing::models
