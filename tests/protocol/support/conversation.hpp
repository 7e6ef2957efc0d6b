#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/support/memory_store.hpp"
#include "server/protocol/session.hpp"
#include "server/protocol/stats.hpp"

namespace perdure::testing {

class LoneHost final : public server::Host {
 public:
  server::Settings given;
  server::Counters counters;
  bool is_stopping = false;

  [[nodiscard]] const server::Settings& settings() const override { return given; }
  [[nodiscard]] std::string_view version() const override { return server::protocol::server_version(); }
  [[nodiscard]] std::chrono::seconds uptime() const override { return std::chrono::seconds(42); }
  [[nodiscard]] server::CpuTimes cpu_times() const override {
    return {.user = std::chrono::microseconds(123'000'045), .system = std::chrono::milliseconds(500)};
  }
  [[nodiscard]] std::uint64_t total(server::Counter counter) const override { return counters.get(counter); }
  void reset_totals() override;
  [[nodiscard]] std::uint64_t connection_count() const override { return 1; }
  void report_connections(server::StatSink sink) const override { sink("5:state", "conn_parse_cmd"); }
  [[nodiscard]] unsigned verbosity() const override { return given.verbosity; }
  void set_verbosity(unsigned level) override { given.verbosity = level; }
  void request_stop() override { is_stopping = true; }
};

/// A session with a server of its own. It throws `std::logic_error` at a step that breaks a promise of
/// `Session`: to keep within its bounds, to make progress, and to leave no trace when it asks for a retry.
class Conversation {
 public:
  struct TakenStep {
    server::Refusal refusal;
    std::size_t output_bytes;
  };

  /// Adds to the input, steps as far as that goes, and returns the output.
  std::string send(std::string_view bytes);
  /// The same, with the input arriving in pieces.
  std::string send_in_pieces(std::string_view bytes, std::size_t piece_bytes);

  [[nodiscard]] bool is_closed() const { return next_ == server::Step::Next::close; }
  [[nodiscard]] bool is_retrying() const { return next_ == server::Step::Next::retry; }
  [[nodiscard]] std::size_t buffered_bytes() const { return input_.size(); }
  /// Those of the last `send` that consumed or wrote something.
  [[nodiscard]] const std::vector<TakenStep>& steps() const { return steps_; }
  [[nodiscard]] std::vector<std::uint64_t> counts() const;

  LoneHost host;
  MemoryStore store;

 private:
  std::size_t take_step(std::string_view input, std::string& output);

  server::Context context_{host, store, host.counters};
  server::Session session_{context_};
  server::Step::Next next_ = server::Step::Next::need_input;
  std::string input_;
  std::vector<TakenStep> steps_;
};

}  // namespace perdure::testing
