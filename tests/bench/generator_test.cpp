#include "servers/generator.hpp"

#include <gmock/gmock.h>

#include <csignal>
#include <future>

#include "harness/statistics.hpp"
#include "servers/client.hpp"
#include "support/temp_dir.hpp"

namespace perdure::bench {
namespace {

class BenchGenerator : public ::testing::Test {
 protected:
  const Server& start(const std::string& name, unsigned value_bytes) {
    return server_.emplace(
        name, ServerSetup{.directory = directory_.path(), .items = 500, .sizes = ValueSizes(value_bytes)});
  }

  LoadGenerator one_connection() {
    std::vector<Socket> sockets;
    sockets.push_back(server_->connect());
    return {Codec(server_->protocol(), server_->setup().sizes), std::move(sockets)};
  }

  static LoadGenerator::Source each_key(Operation::Kind kind, std::uint64_t count) {
    return [=, index = std::uint64_t{0}]() mutable -> std::optional<Operation> {
      if (index == count) return std::nullopt;
      return Operation{kind, key_at(index++), 0};
    };
  }

  testing::TempDir directory_;
  std::optional<Server> server_;
};

TEST_F(BenchGenerator, BatchesMayOverflowTheSocketsBuffers) {
  for (const char* name : {"memcached", "redis"}) {
    start(name, ValueSizes::largest_bytes);
    LoadGenerator generator = one_connection();
    const Tally puts = generator.run_closed_loop(each_key(Operation::Kind::put, 500), 300);
    const Tally gets = generator.run_closed_loop(each_key(Operation::Kind::get, 500), 300);
    EXPECT_EQ(puts.writes, 500U) << name;
    EXPECT_EQ(gets.operations, 500U) << name;
    EXPECT_EQ(gets.writes, 0U) << name;
  }
}

TEST_F(BenchGenerator, AMissEndsTheTurnWithAnError) {
  ServerClient client(start("memcached", 64));
  const Turn gets{.workload = ycsb_c, .seconds = 100, .traffic = pipelined_traffic};
  EXPECT_THAT([&] { client.run(gets); },
              ::testing::ThrowsMessage<std::runtime_error>(::testing::HasSubstr("wrong answer")));
}

TEST_F(BenchGenerator, AStallShowsInEveryRequestThatWasDueDuringIt) {
  const pid_t server = start("memcached", 64).id();
  LoadGenerator generator = one_connection();
  const LoadGenerator::Source puts = each_key(Operation::Kind::put, 500);
  std::future<void> stall;
  const auto after_stall_begins = [&] {
    if (!stall.valid()) {
      kill(server, SIGSTOP);
      stall = std::async(std::launch::async, [&] {
        sleep_seconds(0.5);
        kill(server, SIGCONT);
      });
    }
    return puts();
  };
  std::vector<double> latencies_ms;
  const Stopwatch watch;
  generator.run_open_loop(after_stall_begins, 5000, 1, latencies_ms);

  // All were due in the stall's first 100 ms. A closed loop would have timed only one as slow.
  ASSERT_EQ(latencies_ms.size(), 500U);
  EXPECT_GT(quantile(latencies_ms, 0.5), 200);
  EXPECT_LT(latencies_ms.back(), watch.seconds() * 1000 - 80);
}

}  // namespace
}  // namespace perdure::bench
