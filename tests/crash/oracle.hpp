#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <unordered_set>

#include "crash/workload.hpp"
#include "crashtest/explorer.hpp"
#include "crashtest/scratch.hpp"

namespace perdure::testing {

/// Recovers the heap at `path`. Throws unless it keeps `promise`, equals the model at a section boundary,
/// and has no leaked or shared block. May change the heap.
void judge_heap(const std::filesystem::path& path, const Recipe& recipe, const History& history,
                const Promise& promise);

/// What a workload did to the heap at `path`.
struct Recording {
  Recipe recipe;
  std::filesystem::path path;
  sim::Trace trace;
  History history;
};

/// Runs a recipe on a new heap, which it removes afterwards.
Recording record(const Recipe& recipe, std::uint64_t seed);

/// Judges the crash states of recordings.
class Oracle {
 public:
  struct Settings {
    /// After every Nth cut, the recovered heap takes new writes, and the power fails during those or during
    /// that recovery. 0 means never.
    std::uint64_t second_cut_period = 0;
    /// Whether a wrong state is left on disk with its trace, since threads make a run hard to repeat.
    bool keeps_failure = true;
  };

  explicit Oracle(Settings settings) : settings_(settings) {}

  /// What is wrong with the first wrong state, if there is one.
  std::optional<std::string> find_wrong_state(const Recording& recording,
                                              const crashtest::ExplorationPlan& plan);

  [[nodiscard]] std::uint64_t distinct_states() const { return judged_.size(); }

 private:
  std::optional<std::string> judge_cuts(const Recording& recording, const crashtest::ExplorationPlan& plan,
                                        bool may_cut_again);
  void judge(const Recording& recording, const crashtest::Cut& cut);
  Recording resume(const Recording& recording, const crashtest::Cut& cut);

  Settings settings_;
  crashtest::Scratch scratch_;
  std::uint64_t first_cuts_ = 0;
  std::unordered_set<std::uint64_t> judged_;
};

}  // namespace perdure::testing
