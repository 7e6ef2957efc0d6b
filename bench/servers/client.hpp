#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/system.hpp"
#include "servers/console.hpp"
#include "servers/generator.hpp"
#include "servers/server.hpp"

namespace perdure::bench {

/// Enough in flight to keep a server busy while the generator checks a batch.
inline constexpr Traffic pipelined_traffic{.connections = 16, .depth = 32};
inline constexpr Traffic unpipelined_traffic{.connections = 64, .depth = 1};

/// Sets the percentiles, unless there are no samples.
void add_latencies(std::vector<double> latencies_ms, ServerFigures& figures);

/// A server as a `System`. Make it in a child process: it starts threads.
class ServerClient final : public System {
 public:
  /// Waits until the server listens.
  explicit ServerClient(const Server& server);

  [[nodiscard]] std::string describe() const override;
  /// Gives the items new values if they exist. Throws unless the server then holds them all.
  void load(std::uint64_t count) override;
  TurnResult run(const Turn& turn) override;

  /// Runs until `stop_rule` says so. It does not wait for the server's background work.
  TurnResult run_until(const Turn& turn, const StopRule& stop_rule);
  /// Gets `count` items at random.
  void check_sample(std::uint64_t count, std::uint64_t seed);
  /// Waits until all writes are durable and the server is quiet. Returns for how many seconds it was busy
  /// after they were durable.
  double settle();

  Console& console() { return console_; }

 private:
  LoadGenerator& generator_with(unsigned connections);

  const Server& server_;
  Console console_;
  std::string version_;
  KeySpace keys_;
  /// Kept from turn to turn, so that the server is not charged for accepting connections.
  std::optional<LoadGenerator> generator_;
  std::uint64_t loads_ = 0;
};

}  // namespace perdure::bench
