#pragma once

// Cuts the power under a program of transactions, and holds what recovery leaves against its uncrashed run.

#include <functional>
#include <optional>

#include "compiler/tools.hpp"
#include "crashtest/explorer.hpp"

namespace perdure::testing {

struct Program {
  /// Step 0 makes the roots. Each later one is at most one transaction.
  std::function<void(pd_heap*, std::uint64_t step)> advance;
  /// Of all that the heap holds, whatever its blocks' addresses. 0 if it is unsound. It only reads.
  std::function<std::uint64_t(pd_heap*)> digest;

  /// For a module with `int advance(pd_heap*, uint64_t)` and `uint64_t digest(pd_heap*)`.
  static Program in(const Module& module);
};

/// The heap after a step.
struct Boundary {
  std::uint64_t digest;
  std::uint64_t allocated_bytes;

  static Boundary of(const Program& program, const OpenHeap& heap);
  bool operator==(const Boundary&) const = default;
};

struct Run {
  /// Takes steps up to `first_step` unseen, and records the next `count`.
  Run(const Program& program, std::uint64_t first_step, std::uint64_t count, const std::string& options);

  sim::Trace trace;
  /// The first is from before the recorded steps.
  std::vector<Boundary> boundaries;
  pd_stats stats{};
};

/// With it every store lasts, so that each point has one state, which has all that was overwritten.
inline constexpr const char* keeping_stores = "engine=clobber,domain=caches";
inline constexpr const char* losing_stores = "engine=clobber";

/// Recovers from power cuts at every point of a trace.
class Judge {
 public:
  /// Says whether a recovered heap is right, given how much had been acknowledged.
  using Test = std::function<bool(const OpenHeap&, std::uint64_t acknowledged)>;

  /// Of the states with something to replay, every Nth is also read without a writer, and cut again while it
  /// recovers.
  std::uint64_t second_cut_period = 0;
  std::uint64_t cuts_per_point = 1;

  /// What is wrong with the first wrong state, if there is one.
  std::optional<std::string> find_wrong_state(const sim::Trace& trace, const Test& test);
  /// A state must be that of the last step that was acknowledged, or of the next.
  std::optional<std::string> find_wrong_state(const Program& program, const Run& run);

  std::uint64_t states_replayed = 0;
  std::uint64_t most_replays = 0;
  std::uint64_t second_cuts = 0;

 private:
  /// Returns how many calls it replayed.
  std::uint64_t judge(const sim::DirectorySnapshot& state, const std::string& options,
                      const std::function<bool(const OpenHeap&)>& test);
  void cut_recovery(const sim::DirectorySnapshot& state, const std::function<bool(const OpenHeap&)>& test);

  crashtest::Scratch scratch_;
};

/// What the process would leave if it were killed with all of a run's last transaction written, but not
/// ended.
sim::DirectorySnapshot state_before_last_commit(const Run& run);

/// Records the opening of a crashed heap, and no more.
sim::Trace record_recovery(const std::filesystem::path& path);

}  // namespace perdure::testing
