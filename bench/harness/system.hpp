#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "harness/usage.hpp"
#include "harness/workload.hpp"

namespace perdure::bench {

/// How requests reach a server.
struct Traffic {
  unsigned connections = 1;
  /// Each connection sends this many at once, and then waits for their replies.
  unsigned depth = 1;
  /// Unless 0, requests leave at this rate instead, whether replies come or not.
  double requests_per_s = 0;
};

/// One timed stretch of work.
struct Turn {
  Workload workload = ycsb_a;
  Distribution distribution = Distribution::uniform;
  unsigned threads = 1;
  double seconds = 0;
  /// A heap then goes on until a fold ends, but for no longer than this. Turns that follow each other so
  /// cover whole fold cycles.
  double fold_wait_seconds = 0;
  /// Each write is durable before the thread's next operation.
  bool sync_each_write = false;
  /// Give each round its own, or updates store the values that are already there.
  std::uint64_t seed = 0;
  Traffic traffic = {};
};

/// Asked every few milliseconds once `Turn::seconds` have passed. Returns true to end the turn.
using StopRule = std::function<bool()>;

/// What only a Perdure heap reports.
struct HeapFigures {
  /// Those that ended within the turn.
  std::uint64_t folds = 0;
  double throttled_seconds = 0;
  double pause_median_ms = 0;
  double pause_p99_ms = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t checkpoints = 0;
  std::uint64_t logged_nodes = 0;
  // These are 0 unless the system samples them.
  std::uint64_t peak_memory_bytes = 0;
  std::uint64_t page_faults = 0;
  PageUse pages;
};

/// What only a server's turn reports.
struct ServerFigures {
  /// Of all its threads, until it had gone quiet.
  double cpu_seconds = 0;
  double generator_cpu_seconds = 0;
  // These are 0 unless requests are timed one by one.
  double latency_median_ms = 0;
  double latency_p99_ms = 0;
  double latency_p999_ms = 0;
};

/// What only a run of transactions on a Perdure heap reports.
struct CommitFigures {
  // These three count the committing threads alone.
  std::uint64_t fences = 0;
  std::uint64_t written_back_lines = 0;
  std::uint64_t streamed_lines = 0;
  std::uint64_t conflicts = 0;
  /// Not yet folded when the last transaction returned.
  std::uint64_t log_left_bytes = 0;
  /// The ranges whose old bytes were logged, on `clobber` and on libpmemobj.
  std::uint64_t entries = 0;
  std::uint64_t entry_bytes = 0;

  CommitFigures& operator+=(const CommitFigures& other) {
    fences += other.fences;
    written_back_lines += other.written_back_lines;
    streamed_lines += other.streamed_lines;
    conflicts += other.conflicts;
    log_left_bytes += other.log_left_bytes;
    entries += other.entries;
    entry_bytes += other.entry_bytes;
    return *this;
  }
};

struct TurnResult {
  std::uint64_t operations = 0;
  std::uint64_t writes = 0;
  /// Until the turn's writes were durable, or a server's last reply had come.
  double seconds = 0;
  /// How much longer the system's background work went on.
  double drain_seconds = 0;
  HeapFigures heap;
  ServerFigures server;
  CommitFigures commits;

  [[nodiscard]] double rate() const { return static_cast<double>(operations) / seconds; }
};

/// A store under test. The calls are virtual by the turn: `drive` inlines the operations.
class System {
 public:
  System() = default;
  System(const System&) = delete;
  System& operator=(const System&) = delete;
  virtual ~System() = default;

  /// Its version and settings, for the report.
  [[nodiscard]] virtual std::string describe() const = 0;
  /// Stores the first `count` keys, and finishes the upkeep that this causes.
  virtual void load(std::uint64_t count) = 0;
  virtual TurnResult run(const Turn& turn) = 0;
};

}  // namespace perdure::bench
