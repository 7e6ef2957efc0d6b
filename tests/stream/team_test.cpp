#include <barrier>
#include <thread>

#include "medium/sim/memory_recorder.hpp"
#include "stream/fixture.hpp"
#include "stream/team/mirror.hpp"
#include "stream/thread_ranks.hpp"

namespace perdure::testing {
namespace {

class Teams : public StoreFixture {
 protected:
  static constexpr std::size_t size_bytes = 20'000;

  void run(int ranks, const std::string& options, const std::function<void(int, Store&)>& body) {
    on_ranks(ranks, [&](int rank, const auto& join) {
      Store store =
          Store::open(path_, join(), "segment=8k,mirror_dir=" + scratch_.path().string() + "," + options);
      body(rank, store);
    });
  }

  void write_through(std::int64_t last, const std::string& options = "", std::uint64_t salt = 0) {
    run(3, options, [&](int rank, Store& store) {
      advance(store, last, size_bytes, salt + 1000ULL * rank);
      store.close();
    });
  }

  void expect_restart_at(std::int64_t version, const std::string& options = "", std::uint64_t salt = 0) {
    run(3, options, [&](int rank, Store& store) {
      EXPECT_EQ(store.latest(), version);
      EXPECT_TRUE(
          same(create_bytes(store, "a", size_bytes), filled(size_bytes, version + salt + 1000ULL * rank)));
      store.close();
    });
  }

  void expect_refusal(int ranks, const std::string& options, ErrorCode code, const std::string& text) {
    on_ranks(ranks, [&](int /*rank*/, const auto& join) {
      EXPECT_THAT([&] { Store::open(path_, join(), options); }, fails_with(code, text));
    });
  }

  std::string archived_ = "archive_every=3,archive=" + archive_.string();
};

TEST_F(Teams, ARestartRewindsAllRanksToTheNewestVersionThatAllHave) {
  run(3, "keep=1", [&](int rank, Store& store) {
    advance(store, 3 + 4 * rank, size_bytes, 1000ULL * rank);
    store.abandon();
  });
  Store reader = Store::open(path_, 2, "readonly");
  const ArrayView dropped = reader.view("a", 11);
  ASSERT_EQ(reader.wait(10), (StoreEvent{Kind::version, 11}));
  expect_restart_at(3);
  write_through(5, "", 50);
  EXPECT_EQ(reader.wait(11), (StoreEvent{Kind::rewound, 3}));
  EXPECT_EQ(reader.wait(3), (StoreEvent{Kind::version, 4}));
  EXPECT_TRUE(holds(reader, "a", 4, filled(size_bytes, 2054)));
  EXPECT_TRUE(same(dropped.bytes, filled(size_bytes, 2011)));
}

TEST_F(Teams, AFollowerThatWasBusyDuringARewindGetsAllTheNewVersions) {
  run(2, "", [&](int rank, Store& store) { advance(store, 4 - rank, size_bytes); });
  Store reader = open("readonly");
  ASSERT_EQ(reader.wait(3), (StoreEvent{Kind::version, 4}));
  run(2, "", [&](int /*rank*/, Store& store) {
    advance(store, 9, size_bytes, 50);
    store.close();
  });
  EXPECT_EQ(reader.wait(4), (StoreEvent{Kind::rewound, 3}));
  EXPECT_EQ(reader.wait(3), (StoreEvent{Kind::version, 4}));
  EXPECT_TRUE(holds(reader, "a", 4, filled(size_bytes, 54)));
}

TEST_F(Teams, ARewindDoesNotWriteOverAVersionThatAReaderHasMapped) {
  run(2, "segment=4m", [&](int rank, Store& store) { advance(store, 1 + rank, 100'000); });
  const ArrayView dropped = Store::open(path_, 1, "readonly").view("a", 2);
  ASSERT_TRUE(dropped.is_mapped);
  run(2, "segment=4m", [&](int /*rank*/, Store& store) { advance(store, 2, 100'000, 50); });
  EXPECT_TRUE(same(dropped.bytes, filled(100'000, 2)));
}

TEST_F(Teams, RanksInStepCollectAsOneWould) {
  std::barrier step(3);
  run(3, "", [&](int /*rank*/, Store& store) {
    for (int version = 1; version <= 6; ++version) {
      advance(store, version, size_bytes);
      EXPECT_EQ(store.status().oldest, std::max(version - 1, 1));
      step.arrive_and_wait();
    }
    EXPECT_EQ(store.status().ranks, 3);
    store.close();
  });
}

TEST_F(Teams, ARankOpenedAloneCollectsNothingThatTheOthersNeed) {
  write_through(4);
  {
    Store alone = open("keep=1,segment=8k");
    advance(alone, 9, size_bytes);
  }
  Store::collect(path_, 0, StoreOptions::parse("keep=1"));
  expect_restart_at(4);
}

TEST_F(Teams, AChangedNumberOfRanksIsRefusedAndChangesNothing) {
  write_through(2);
  expect_refusal(2, "", ErrorCode::schema_mismatch, "written by 3 ranks, and this run has 2");
  expect_refusal(4, "", ErrorCode::schema_mismatch, "written by 3 ranks, and this run has 4");
  EXPECT_EQ(Store::ranks(path_), (std::vector{0, 1, 2}));
  expect_restart_at(2);
}

TEST_F(Teams, OneRanksFailureToOpenIsEveryRanks) {
  write_through(2);
  const Store other_writer = Store::open(path_, 1);
  expect_refusal(3, "", ErrorCode::locked, "rank.1 is open in another writer");
  on_ranks(3, [&](int rank, const auto& join) {
    EXPECT_THAT([&] { Store::open(path_, join(), rank == 2 ? "kepe=1" : ""); },
                fails_with(ErrorCode::invalid_argument, "unknown option 'kepe'"));
  });
}

TEST_F(Teams, ARankOfAnotherStoreIsRefused) {
  write_through(2);
  fs::rename(path_ / "rank.1", scratch_ / "stranger");
  fs::remove_all(path_);
  write_through(2);
  fs::remove_all(path_ / "rank.1");
  fs::rename(scratch_ / "stranger", path_ / "rank.1");
  expect_refusal(3, "", ErrorCode::schema_mismatch, "rank 1 is of another store");
}

TEST_F(Teams, ADirectoryThatMissedARewindIsNotMixedWithTheOthers) {
  for (const std::int64_t last : {5, 10}) {
    fs::remove_all(path_);
    fs::remove_all(archive_);
    write_through(5, archived_);
    fs::rename(path_ / "rank.1", scratch_ / "other host");
    write_through(last, archived_, 50);
    fs::remove_all(path_ / "rank.1");
    fs::rename(scratch_ / "other host", path_ / "rank.1");
    last == 5 ? expect_restart_at(3, archived_) : expect_restart_at(9, archived_, 50);
  }
}

TEST_F(Teams, NorIsACopyThatMissedOne) {
  run(3, archived_,
      [&](int rank, Store& store) { advance(store, rank == 0 ? 6 : 5, size_bytes, 1000ULL * rank); });
  write_through(7, "", 50);
  fs::remove_all(path_ / "rank.0");
  expect_restart_at(3, archived_);
}

TEST_F(Teams, ARestoreThatFailsCanBeTriedAgain) {
  for (std::uint64_t step = 0;; ++step) {
    fs::remove_all(path_);
    fs::remove_all(archive_);
    {
      Store store = open(archived_);
      advance(store, 3, size_bytes);
    }
    fs::resize_file(files_in(rank_path_).back(), 2 * size_bytes);
    const auto recorder = sim::MemoryRecorder::start();
    recorder->inject(sim::Fault::killed, step);
    const bool has_failed =
        fails_with(ErrorCode::io).comes_of([&] { std::ignore = open("medium=sim," + archived_); });
    ASSERT_TRUE(holds(open(archived_), "a", 3, filled(size_bytes, 3))) << step;
    if (!has_failed) break;
  }
}

TEST_F(Teams, WhatARewindDroppedStaysGoneWithoutTheAnchor) {
  run(2, "keep=all,segment=4m",
      [&](int rank, Store& store) { advance(store, rank == 0 ? 6 : 3, size_bytes); });
  run(2, "keep=all,segment=4m", [&](int /*rank*/, Store& store) { advance(store, 4, size_bytes, 50); });
  fs::resize_file(rank_path_ / "stream.anchor", 0);
  EXPECT_EQ(open("readonly").latest(), 4);
}

TEST_F(Teams, AReaderThatSleptThroughTwoRewindsTrustsNothing) {
  const auto run_unevenly = [&](std::int64_t common, std::int64_t ahead) {
    run(2, "", [&](int rank, Store& store) { advance(store, rank == 0 ? ahead : common, size_bytes); });
  };
  run_unevenly(1, 3);
  Store reader = open("readonly");
  run_unevenly(4, 5);
  run_unevenly(4, 4);
  EXPECT_EQ(reader.wait(3), (StoreEvent{Kind::rewound, 0}));
}

TEST_F(Teams, RewindsAndRestoresShowABusyReaderNoDamage) {
  write_through(4, archived_);
  const std::jthread reading([&](const std::stop_token& stop) {
    Store reader = open("readonly");
    for (std::int64_t seen = 0; !stop.stop_requested();) {
      EXPECT_THAT(Store::verify(path_, 0).problems, ::testing::IsEmpty());
      EXPECT_NO_THROW(seen = reader.wait(seen, std::chrono::milliseconds(0)).version);
    }
  });
  for (int round = 0; round < 30; ++round) {
    run(3, archived_,
        [&](int rank, Store& store) { advance(store, store.latest() + (rank == 0 ? 6 : 2), size_bytes); });
    if (round % 3 == 0) fs::remove_all(path_ / "rank.2");
  }
}

TEST_F(Teams, OldCopiesGoAgainOnceAllRanksHaveMadeOneAfterAFailure) {
  std::barrier step(2);
  const fs::path obstacle = archive_ / "rank.1" / "version.00000002";
  run(2, archived_ + ",archive_every=1", [&](int rank, Store& store) {
    if (rank == 1) fs::create_directories(obstacle / "in the way");
    for (int version = 1; version <= 20; ++version) {
      advance(store, version, size_bytes);
      if (rank == 1 && version == 3) fs::remove_all(obstacle);
      step.arrive_and_wait();
    }
    while (store.status().archived < 20) std::this_thread::yield();
    EXPECT_LT(files_in(archive_ / "rank.0", "version").size(), 10);
    store.close();
  });
}

TEST_F(Teams, WithAStageOneRanksFailedSnapshotIsEveryRanks) {
  run(3, "stage=16k", [&](int rank, Store& store) {
    EXPECT_THAT([&] { store.snapshot({{rank == 1 ? "" : "step", 1}}); },
                fails_with(ErrorCode::invalid_argument));
    if (rank == 1) fs::remove_all(path_ / "rank.1");
    EXPECT_THAT([&] { store.snapshot(); }, fails_with(ErrorCode::io, "rank.1"));
    const bool has_failed = fails_with(ErrorCode::io).comes_of([&] { store.close(); });
    EXPECT_EQ(has_failed, rank == 1);
  });
}

TEST_F(Teams, ALostRankWithoutAnArchiveIsAnErrorAndCanBeBroughtBack) {
  write_through(1);
  fs::rename(path_ / "rank.1", scratch_ / "away");
  expect_refusal(3, "", ErrorCode::not_found, "the directory of rank 1 is gone");
  fs::rename(scratch_ / "away", path_ / "rank.1");
  expect_restart_at(1);
}

TEST_F(Teams, ALostRankTakesAllBackToTheArchive) {
  write_through(11, archived_);
  EXPECT_EQ(files_in(archive_ / "rank.0", "").size(), 2);
  fs::remove_all(path_ / "rank.1");
  expect_restart_at(9, archived_);
  write_through(13, archived_, 50);
  fs::remove_all(path_);
  expect_restart_at(12, archived_, 50);
  expect_refusal(2, archived_, ErrorCode::schema_mismatch, "written by 3 ranks");
}

TEST_F(Teams, ACopyThatOneRankLacksIsPassedOverAndRemoved) {
  write_through(7, archived_);
  fs::remove(archive_ / "rank.2" / "version.00000006");
  fs::remove_all(path_ / "rank.2");
  expect_restart_at(3, archived_);
  EXPECT_EQ(files_in(archive_ / "rank.0", "").size(), 1);
}

TEST_F(Teams, ADamagedCopyStopsTheRestartBeforeAnyRankDropsAVersion) {
  write_through(7, archived_);
  flip_byte(archive_ / "rank.2" / "version.00000006", 9000);
  fs::remove_all(path_ / "rank.2");
  expect_refusal(3, archived_, ErrorCode::damaged, "version.00000006");
  EXPECT_EQ(open("readonly").latest(), 7);
}

TEST_F(Teams, AnArchiveOfAnotherStoreIsRefused) {
  write_through(3, archived_);
  Store::open(scratch_ / "other").snapshot();
  EXPECT_THAT([&] { Store::open(scratch_ / "other", 0, archived_); },
              fails_with(ErrorCode::already_exists, "copies of another store"));
}

TEST_F(Teams, AFailingArchiveStopsNoSnapshotAndIsReported) {
  Store store = open(archived_);
  fs::remove_all(archive_);
  advance(store, 7, size_bytes);
  EXPECT_THAT(store.status().archive_error, ::testing::HasSubstr("Archive"));
  EXPECT_THAT([&] { store.close(); }, fails_with(ErrorCode::io, "every version is durable"));
  EXPECT_EQ(open("readonly").status().writer, WriterState::finished);
}

TEST_F(Teams, AStagedSnapshotIsMirroredOnReturnAndLeavesNoMirrorAtTheClose) {
  run(3, "stage=16k,bandwidth=256k", [&](int rank, Store& store) {
    advance(store, 2, size_bytes, 1000ULL * rank);
    const StoreStatus status = store.status();
    EXPECT_EQ(status.mirrored, 2);
    EXPECT_EQ(status.buddy, (rank + 1) % 3);
    EXPECT_FALSE(status.buddy_is_remote);
    store.close();
  });
  EXPECT_THAT(files_in(files_in(scratch_.path(), "perdure-mirrors").at(0), ""), ::testing::IsEmpty());
  expect_restart_at(2);
}

TEST_F(Teams, WhenTheBuddyHasNoRoomTheSnapshotIsDurableInstead) {
  std::barrier opened(2,
                      [&]() noexcept { fs::remove_all(files_in(scratch_.path(), "perdure-mirrors").at(0)); });
  run(2, "stage=16k,bandwidth=256k", [&](int /*rank*/, Store& store) {
    opened.arrive_and_wait();
    advance(store, 1, size_bytes);
    EXPECT_EQ(store.status().durable, 1);
    EXPECT_EQ(store.status().staged_bytes, 0);
    store.close();
  });
}

TEST(Buddies, AreOnAnotherHostWheneverTheHostsAllowIt) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<std::uint64_t> hosts(2 + random() % 12);
    for (std::uint64_t& host : hosts) host = random() % 4;
    std::vector<int> buddies = stream::choose_buddies(hosts);
    std::ptrdiff_t fullest = 0;
    std::ptrdiff_t local = 0;
    for (std::size_t rank = 0; rank < hosts.size(); ++rank) {
      ASSERT_NE(buddies[rank], rank);
      fullest = std::max(fullest, std::ranges::count(hosts, hosts[rank]));
      local += hosts[rank] == hosts[buddies[rank]] ? 1 : 0;
    }
    ASSERT_EQ(local, std::max<std::ptrdiff_t>(2 * fullest - std::ssize(hosts), 0));
    std::ranges::sort(buddies);
    ASSERT_EQ(std::ranges::adjacent_find(buddies), buddies.end());
  }
}

}  // namespace
}  // namespace perdure::testing
