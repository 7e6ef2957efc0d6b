#include "harness/driver.hpp"

#include <fmt/core.h>

#include <future>
#include <vector>

#include "harness/clock.hpp"

namespace perdure::bench {
namespace {

constexpr double stop_rule_interval_seconds = 0.005;

/// On a cache line of its own, since every thread reads it after every operation.
struct alignas(64) StopFlag {
  std::atomic<bool> raised{false};
};

}  // namespace

TurnResult run_threads(KeySpace& keys, const Turn& turn, const StopRule& stop_rule, const ThreadBody& body) {
  std::vector<OperationStream> streams;
  streams.reserve(turn.threads);
  for (unsigned thread = 0; thread < turn.threads; ++thread) {
    streams.emplace_back(keys, turn.workload, turn.distribution, turn.seed, thread, turn.threads);
  }

  StopFlag stop;
  const auto run_stream = [&](const OperationStream& stream) {
    try {
      return body(stream, stop.raised);
    } catch (...) {
      stop.raised = true;
      throw;
    }
  };
  std::vector<std::future<Tally>> tallies;
  tallies.reserve(turn.threads);
  const Stopwatch watch;
  try {
    for (const auto& stream : streams) tallies.push_back(std::async(std::launch::async, run_stream, stream));
    sleep_seconds(turn.seconds);
    while (stop_rule && !stop.raised && !stop_rule()) sleep_seconds(stop_rule_interval_seconds);
  } catch (...) {
    stop.raised = true;  // The futures wait for their threads.
    throw;
  }
  stop.raised = true;

  TurnResult result;
  for (auto& future : tallies) {
    const Tally tally = future.get();
    result.operations += tally.operations;
    result.writes += tally.writes;
  }
  result.seconds = watch.seconds();
  if (turn.workload.scans) keys.use(result.writes * turn.threads);
  return result;
}

void throw_wrong_answer(const char* operation, std::uint64_t key) {
  throw std::runtime_error(fmt::format("a {} of key {:#018x} gave a wrong answer", operation, key));
}

}  // namespace perdure::bench
