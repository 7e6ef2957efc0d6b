#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "crashtest/explorer.hpp"
#include "crashtest/scratch.hpp"
#include "server/cache/cache_store.hpp"
#include "server/fixture.hpp"
#include "server/promises.hpp"
#include "support/eventually.hpp"
#include "support/long_run.hpp"
#include "support/server.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {
namespace {

using server::Durability;

std::uint64_t seed_count() { return is_long_run() ? 20 : 1; }

std::optional<std::string> judge_cut(const std::filesystem::path& path, const std::string& engine,
                                     const Promises& promises, std::uint64_t event_count) {
  std::optional<std::string> broken;
  {
    Heap heap =
        Heap::open(path, engine == "undo" || engine == "incll" ? "medium=dax-emulated" : "epoch=manual");
    server::Cache cache(heap, path.string(), {});
    server::Counters counters;
    server::CacheStore store(cache, counters);
    broken = promises.find_broken(event_count, [&](const std::string& key) {
      Promises::Value value;
      store.read(key, server::Bump::no, [&](const server::Item& item) { value = item.data; });
      return value;
    });
  }
  EXPECT_THAT(Heap::verify(path).problems, ::testing::IsEmpty());
  return broken;
}

/// Runs clients against a server, and then looks for a power cut that breaks a promise.
std::optional<std::string> find_bad_cut(Durability durability, std::uint64_t seed,
                                        const std::string& engine = "checkpoint", std::uint64_t cuts = 600) {
  const crashtest::Scratch scratch;
  // A small log, so that folds fall among the cuts.
  SimulatedServer server(scratch / "heap", durability, 2, "fold_at=128KiB,engine=" + engine);
  Promises promises([&](std::uint64_t count) { server.disk->acknowledge(count); });
  {
    std::vector<std::jthread> writers(Promises::writer_count);
    for (unsigned writer = 0; writer < Promises::writer_count; ++writer) {
      writers[writer] =
          std::jthread([&, writer] { promises.run_writer(server.connect(), writer, seed, 50); });
    }
  }
  server.stop();

  std::optional<std::string> broken;
  const auto explored =
      crashtest::explore(server.disk->trace(), {cuts, seed}, [&](const crashtest::Cut& cut) {
        std::filesystem::remove_all(scratch / "copy");
        sim::write_snapshot(cut.state.at(scratch / "heap"), scratch / "copy");
        broken = judge_cut(scratch / "copy", engine, promises, cut.acknowledged);
        return !broken;
      });
  if (!broken) {
    EXPECT_GT(explored.distinct_states, cuts / 3);
  }
  return broken;
}

TEST(ServerCrash, NoPowerCutTakesBackWhatASyncReplyShowed) {
  for (std::uint64_t seed = 1; seed <= seed_count(); ++seed) {
    EXPECT_EQ(find_bad_cut(Durability::sync, seed), std::nullopt) << "seed " << seed;
  }
}

TEST(ServerCrash, NoPowerCutTakesBackWhatASyncReplyShowedOnTheOtherEngines) {
  for (const char* const engine : {"redo", "undo", "incll"}) {
    EXPECT_EQ(find_bad_cut(Durability::sync, 1, engine, 150), std::nullopt) << engine;
  }
}

TEST(ServerCrash, TheSameSearchCatchesRepliesThatDoNotWait) {
  EXPECT_NE(find_bad_cut(Durability::epoch, 1), std::nullopt);
}

TEST(ServerCrash, NoKillTakesBackWhatASyncReplyShowed) {
  for (std::uint64_t seed = 1; seed <= 5 * seed_count(); ++seed) {
    const TempDir dir;
    Promises promises;
    {
      ServerProcess server(perdure_program(), dir / "heap", {"--durability", "sync"});
      std::vector<std::jthread> writers(Promises::writer_count);
      for (unsigned writer = 0; writer < Promises::writer_count; ++writer) {
        writers[writer] = std::jthread([&, writer, client = server.connect()]() mutable {
          promises.run_writer(std::move(client), writer, seed, UINT64_MAX);
        });
      }
      EXPECT_TRUE(eventually([&] { return promises.event_count() > 300 * (1 + seed % 5); }));
      server.stop(SIGKILL);
    }
    const ServerProcess server(perdure_program(), dir / "heap");
    Client client = server.connect();
    EXPECT_EQ(client.stat("perdure_closed_cleanly"), 0U);
    EXPECT_EQ(
        promises.find_broken(promises.event_count(), [&](const std::string& key) { return client.get(key); }),
        std::nullopt);
  }
}

TEST(ServerCrash, EpochModeKeepsAllOnceItsLagIsGone) {
  const TempDir dir;
  Promises promises;
  {
    ServerProcess server(perdure_program(), dir / "heap");
    promises.run_writer(server.connect(), 0, 1, 200);
    Client client = server.connect();
    ASSERT_TRUE(eventually([&] { return client.stat("perdure_lag_us") == 0; }));
    server.stop(SIGKILL);
  }
  const ServerProcess server(perdure_program(), dir / "heap");
  Client client = server.connect();
  EXPECT_EQ(
      promises.find_broken(promises.event_count(), [&](const std::string& key) { return client.get(key); }),
      std::nullopt);
}

TEST(ServerCrash, CasValuesOfLostItemsAreNotHandedOutAgain) {
  const TempDir dir;
  std::set<std::string> replies;
  for (int start = 0; start < 4; ++start) {
    ServerProcess server(perdure_program(), dir / "heap", {"--options", "epoch=1h"});
    Client client = server.connect();
    EXPECT_EQ(client.get("key"), std::nullopt);
    for (int round = 0; round < 10; ++round) {
      const std::string reply = client.ask("ms key 1 c\r\nx");
      EXPECT_THAT(reply, ::testing::StartsWith("HD c"));
      EXPECT_TRUE(replies.insert(reply).second) << reply;
    }
    server.stop(SIGKILL);
  }
}

}  // namespace
}  // namespace perdure::testing
