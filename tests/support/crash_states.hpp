#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "crashtest/explorer.hpp"

namespace perdure::testing {

struct CrashVerdict {
  /// What is wrong with the first state that failed.
  std::optional<std::string> wrong;
  std::uint64_t states = 0;
};

/// Puts each state in place of the recorded directories. `check` throws if it is wrong.
inline CrashVerdict judge_crash_states(const sim::Trace& trace, const crashtest::ExplorationPlan& plan,
                                       const std::function<void(std::uint64_t acknowledged)>& check) {
  CrashVerdict verdict;
  const auto judge = [&](const crashtest::Cut& cut) {
    for (const auto& [directory, content] : cut.state) {
      std::filesystem::remove_all(directory);
      sim::write_snapshot(content, directory);
    }
    try {
      check(cut.acknowledged);
    } catch (const std::exception& error) {
      verdict.wrong = "at step " + std::to_string(cut.step) + ": " + error.what();
    }
    return !verdict.wrong;
  };
  verdict.states = crashtest::explore(trace, plan, judge).distinct_states;
  return verdict;
}

}  // namespace perdure::testing
