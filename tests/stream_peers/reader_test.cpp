#include <perdure/perdure.h>
#include <perdure/store.h>
#include <pthread.h>

#include <atomic>
#include <csignal>

#include "fixture.hpp"
#include "stream/writing/rank_log.hpp"
#include "stream_peers/remote_reader.hpp"
#include "support/eventually.hpp"

namespace perdure::testing {
namespace {

using RemoteReader = RemoteTest;

/// Several pieces on the wire, and a segment for each version.
constexpr std::uint64_t large_length = 4 * mib / sizeof(std::int64_t) + 100;

TEST_F(RemoteReader, SeesWhatALocalOneDoes) {
  Store writer = Store::open(path_);
  writer.create("grid", {ElementType::float32, {2, 3}, {2, 0}, {4, 3}, true});
  writer.create("empty", ArrayLayout::of_bytes(0));
  advance(writer, 3, large_length);
  Store remote = connect();
  EXPECT_EQ(remote.latest(), 3);
  EXPECT_EQ(remote.status().oldest, 2);
  EXPECT_EQ(remote.status().writer, WriterState::running);
  EXPECT_TRUE(remote.describe(2) == writer.describe(2));
  EXPECT_EQ(remote.layout("grid", 3).to_string(), writer.layout("grid", 3).to_string());
  EXPECT_TRUE(remote.view("empty", 3).bytes.empty());
  EXPECT_TRUE(counts_from(remote.view("a", 2).as<std::int64_t>(), 2));
  for (const std::size_t length : {std::size_t{5}, mib / 8, mib / 4 + 1}) {
    std::vector<std::int64_t> part(length);
    remote.read("a", 3, 7 * sizeof part[0], std::as_writable_bytes(std::span(part)));
    EXPECT_TRUE(counts_from(part, 3 + 7)) << length;
  }
}

TEST_F(RemoteReader, ADescriptionMayTakeSeveralPieces) {
  Store writer = Store::open(path_);
  writer.snapshot({{"log", std::string(Store::max_attribute_bytes - 3, 'x')}});
  EXPECT_TRUE(connect().describe(1) == writer.describe(1));
}

TEST_F(RemoteReader, ErrorsKeepTheirCodesAndTheConnection) {
  EXPECT_THAT([&] { std::ignore = connect(); }, fails_with(ErrorCode::not_found, "no such store"));
  Store writer = Store::open(path_);
  advance(writer, 3);
  EXPECT_THAT([&] { Store::connect(address_, 4); }, fails_with(ErrorCode::not_found, "no rank 4"));
  Store remote = connect();
  std::vector<std::byte> room;
  const auto expect_failure = [&](const std::string& name, std::int64_t version, ErrorCode code) {
    EXPECT_THAT([&] { remote.read(name, version, 0, room); }, fails_with(code, address_)) << room.size();
  };
  for (const std::size_t size_bytes : {kib, 2 * mib}) {
    room.resize(size_bytes);
    expect_failure("a", 1, ErrorCode::collected);
    expect_failure("a", -1, ErrorCode::not_found);
    expect_failure(std::string(10'000, 'b'), 3, ErrorCode::not_found);
    expect_failure("a", 3, ErrorCode::invalid_argument);
  }
  EXPECT_THAT([&] { remote.snapshot(); }, fails_with(ErrorCode::readonly));
  EXPECT_EQ(remote.latest(), 3);
}

TEST_F(RemoteReader, WaitsForTheStoreAndFollowsItToItsEnd) {
  std::thread simulation([&] {
    Store writer = Store::open(path_, 0, "keep=all");
    advance(writer, 20);
  });
  Store remote = connect("lock_wait=1min");
  for (std::int64_t version = 1; version <= 20; ++version) {
    EXPECT_EQ(remote.wait(version - 1), (StoreEvent{Kind::version, version}));
    EXPECT_TRUE(counts_from(remote.view("a", version).as<std::int64_t>(), version));
  }
  EXPECT_EQ(remote.wait(20), (StoreEvent{Kind::finished, 20}));
  simulation.join();
}

TEST_F(RemoteReader, LearnsOfADeathAndOfARewind) {
  Store writer = Store::open(path_);
  advance(writer, 3);
  Store remote = connect();
  writer.abandon();
  EXPECT_EQ(remote.wait(3), (StoreEvent{Kind::died, 3}));
  // As a collective restart does when another rank is behind.
  const std::unique_ptr<stream::RankLog> log = stream::RankLog::find(path_, 0, {});
  log->resume(2, stream::Identity(log->head().identity), {log->head().generation + 1});
  EXPECT_EQ(remote.wait(3), (StoreEvent{Kind::rewound, 2}));
}

TEST_F(RemoteReader, HoldsVersionsUntilItReleasesThemOrGoes) {
  Store writer = Store::open(path_, 0, "keep=1");
  advance(writer, 1, large_length);
  Store remote = connect();
  EXPECT_EQ(remote.wait(0).version, 1);
  advance(writer, 3, large_length);
  EXPECT_TRUE(counts_from(remote.view("a", 2).as<std::int64_t>(), 2));
  remote.release();
  EXPECT_THAT([&] { std::ignore = remote.describe(2); }, fails_with(ErrorCode::collected));

  EXPECT_EQ(remote.wait(2).version, 3);
  advance(writer, 6, large_length);
  writer.close();
  Store::collect(path_, 0, {.keep = 1});
  EXPECT_TRUE(counts_from(remote.view("a", 3).as<std::int64_t>(), 3));
  remote.abandon();
  EXPECT_TRUE(eventually([&] { return Store::collect(path_, 0, {.keep = 1}) > 4 * mib; }));
}

TEST_F(RemoteReader, AWaitEndsAtItsTimeoutOrAnInterrupt) {
  Store writer = Store::open(path_);
  advance(writer, 1);
  Store remote = connect();
  EXPECT_EQ(remote.wait(0, 0ms), (StoreEvent{Kind::version, 1}));
  EXPECT_EQ(remote.wait(1, 0ms), (StoreEvent{Kind::timeout, 1}));
  EXPECT_EQ(remote.wait(1, 5ms), (StoreEvent{Kind::timeout, 1}));
  remote.interrupt();
  EXPECT_EQ(remote.wait(0).kind, Kind::version);
  EXPECT_EQ(remote.wait(1).kind, Kind::timeout);
  std::thread waiter([&] { EXPECT_EQ(remote.wait(1).kind, Kind::timeout); });
  remote.interrupt();
  waiter.join();
}

TEST_F(RemoteReader, ASignalHandlerEndsAWait) {
  const Store writer = Store::open(path_);
  Store remote = connect();
  const auto previous = std::signal(SIGUSR1, [](int /*number*/) {});
  std::atomic<bool> has_woken = false;
  std::thread waiter([&] {
    EXPECT_EQ(remote.wait(0).kind, Kind::timeout);
    has_woken = true;
  });
  EXPECT_TRUE(eventually([&] {
    ::pthread_kill(waiter.native_handle(), SIGUSR1);
    return has_woken.load();
  }));
  waiter.join();
  std::signal(SIGUSR1, previous);
}

TEST_F(RemoteReader, OtherCallsAndTimeoutsLeaveWaitsAlone) {
  Store writer = Store::open(path_);
  advance(writer, 1, large_length);
  Store remote = connect();
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (int count = 0; count < 3; ++count) {
    threads.emplace_back([&] {
      EXPECT_EQ(remote.wait(1), (StoreEvent{Kind::version, 2}));
      EXPECT_TRUE(counts_from(remote.view("a", 2).as<std::int64_t>(), 2));
    });
  }
  for (int round = 0; round < 30; ++round) {
    EXPECT_EQ(remote.wait(1, 1ms).kind, Kind::timeout);
    EXPECT_EQ(remote.status().durable, 1);
  }
  advance(writer, 2, large_length);
  for (std::thread& thread : threads) thread.join();
}

TEST_F(RemoteReader, ALostServerFailsTheWaitAndAllLaterCalls) {
  const Store writer = Store::open(path_);
  Store remote = connect();
  const auto is_lost = fails_with(ErrorCode::io, address_ + ": the connection is lost");
  std::thread waiter([&] { EXPECT_THAT([&] { remote.wait(0); }, is_lost); });
  EXPECT_EQ(remote.latest(), 0);
  server_.reset();
  waiter.join();
  EXPECT_THAT([&] { remote.latest(); }, is_lost);
}

TEST_F(RemoteReader, AllRanksAreServedAndToC) {
  for (const int rank : {0, 2}) {
    Store writer = Store::open(path_, rank);
    advance(writer, rank + 1);
  }
  EXPECT_EQ(stream_peers::remote_ranks(address_, {}), (std::vector{0, 2}));
  pd_store* const store = pd_store_connect(("tcp://" + address_).c_str(), 2, nullptr);
  ASSERT_NE(store, nullptr) << pd_last_error();
  EXPECT_EQ(pd_store_latest(store), 3);
  EXPECT_EQ(pd_store_close(store), PD_OK);
  EXPECT_EQ(pd_store_connect(nullptr, 0, nullptr), nullptr);
  EXPECT_EQ(pd_store_connect("127.0.0.1:port", 0, nullptr), nullptr);
  EXPECT_EQ(pd_last_code(), static_cast<int>(ErrorCode::invalid_argument));
}

}  // namespace
}  // namespace perdure::testing
