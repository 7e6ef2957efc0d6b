#include "servers/client.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <stdexcept>

#include "harness/statistics.hpp"
#include "harness/usage.hpp"

namespace perdure::bench {
namespace {

/// Seldom, since answering `stats` is work for the server.
constexpr double stats_interval_seconds = 0.02;

}  // namespace

void add_latencies(std::vector<double> latencies_ms, ServerFigures& figures) {
  if (latencies_ms.empty()) return;
  std::sort(latencies_ms.begin(), latencies_ms.end());
  figures.latency_median_ms = quantile(latencies_ms, 0.5);
  figures.latency_p99_ms = quantile(latencies_ms, 0.99);
  figures.latency_p999_ms = quantile(latencies_ms, 0.999);
}

ServerClient::ServerClient(const Server& server)
    : server_(server),
      console_(server.protocol(), server.connect()),
      version_(console_.version()),
      keys_(server.setup().items) {
  prctl(PR_SET_NAME, "generator");  // Or a profile would mix it with the server that it is named after.
}

std::string ServerClient::describe() const {
  std::vector<std::string> flags = server_.flags();
  std::replace(flags.begin(), flags.end(), std::string(), std::string("''"));
  return fmt::format("{}, {}", version_, fmt::join(flags, " "));
}

void ServerClient::load(std::uint64_t count) {
  keys_ = KeySpace(count);
  const std::uint64_t stamp = loads_++;
  std::uint64_t index = 0;
  const auto each_key = [&]() -> std::optional<Operation> {
    if (index == count) return std::nullopt;
    return Operation{Operation::Kind::put, key_at(index++), stamp};
  };
  explained(server_, [&] {
    generator_with(pipelined_traffic.connections).run_closed_loop(each_key, pipelined_traffic.depth);
    generator_.reset();
    settle();
    if (const std::uint64_t held = console_.item_count(); held != count) {
      throw std::runtime_error(fmt::format("the server holds {} of {} items", held, count));
    }
  });
}

TurnResult ServerClient::run(const Turn& turn) {
  return explained(server_, [&] {
    const auto folds = [&] { return server_.has_heap_log() ? console_.log_state().folds : 0; };
    generator_with(turn.traffic.connections);
    const std::uint64_t folds_before = folds();
    std::optional<std::uint64_t> folds_when_due;
    const Stopwatch watch;
    const StopRule at_end_of_fold = [&] {
      if (!server_.has_heap_log() || watch.seconds() >= turn.seconds + turn.fold_wait_seconds) return true;
      const std::uint64_t folds_now = folds();
      if (!folds_when_due) folds_when_due = folds_now;
      return folds_now > *folds_when_due;
    };

    const double cpu_before = other_threads_cpu_seconds(server_.id());
    TurnResult result = run_until(turn, at_end_of_fold);
    result.drain_seconds = settle();
    result.server.cpu_seconds = other_threads_cpu_seconds(server_.id()) - cpu_before;
    result.heap.folds = folds() - folds_before;
    return result;
  });
}

TurnResult ServerClient::run_until(const Turn& turn, const StopRule& stop_rule) {
  LoadGenerator& generator = generator_with(turn.traffic.connections);
  OperationStream stream(keys_, turn.workload, turn.distribution, turn.seed);
  std::atomic<bool> stop = false;
  bool has_begun = false;  // Even the shortest turn has a rate.
  const auto until_stopped = [&]() -> std::optional<Operation> {
    if (std::exchange(has_begun, true) && stop.load(std::memory_order_relaxed)) return std::nullopt;
    return stream.next();
  };
  const double rate = turn.traffic.requests_per_s;
  std::vector<double> latencies_ms;
  latencies_ms.reserve(static_cast<std::size_t>(2 * rate * (turn.seconds + turn.fold_wait_seconds)));

  TurnResult result;
  const double cpu_before = other_threads_cpu_seconds();
  std::future<void> sending = std::async(std::launch::async, [&] {
    const Stopwatch watch;
    const Tally tally = rate > 0 ? generator.run_open_loop(until_stopped, rate, turn.seed, latencies_ms)
                                 : generator.run_closed_loop(until_stopped, turn.traffic.depth);
    result.seconds = watch.seconds();
    result.operations = tally.operations;
    result.writes = tally.writes;
  });
  const auto fails_within = [&](double seconds) {
    return sending.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
  };
  try {
    bool has_failed = fails_within(turn.seconds);
    while (!has_failed && !stop_rule()) has_failed = fails_within(stats_interval_seconds);
  } catch (...) {
    stop = true;  // The future waits for its thread.
    throw;
  }
  stop = true;
  sending.get();
  result.server.generator_cpu_seconds = other_threads_cpu_seconds() - cpu_before;
  add_latencies(std::move(latencies_ms), result.server);
  return result;
}

void ServerClient::check_sample(std::uint64_t count, std::uint64_t seed) {
  OperationStream stream(keys_, ycsb_c, Distribution::uniform, seed);
  const auto gets = [&]() -> std::optional<Operation> {
    if (count == 0) return std::nullopt;
    --count;
    return stream.next();
  };
  explained(server_, [&] {
    generator_with(pipelined_traffic.connections).run_closed_loop(gets, pipelined_traffic.depth);
  });
}

double ServerClient::settle() {
  // A server looks quiet while it waits for its last epoch to end.
  const Stopwatch since_last_write;
  while (server_.has_heap_log() && console_.log_state().lag_seconds > since_last_write.seconds()) {
    if (since_last_write.seconds() > reply_patience_seconds) {
      throw std::runtime_error("the server's writes do not become durable");
    }
    sleep_seconds(stats_interval_seconds);
  }
  return wait_until_quiet(server_.id());
}

LoadGenerator& ServerClient::generator_with(unsigned connections) {
  if (generator_ && generator_->connections() == connections) return *generator_;
  std::vector<Socket> sockets;
  while (sockets.size() < connections) sockets.push_back(server_.connect());
  return generator_.emplace(Codec(server_.protocol(), server_.setup().sizes), std::move(sockets));
}

}  // namespace perdure::bench
