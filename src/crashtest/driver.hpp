#pragma once

#include <perdure/detail/function_ref.hpp>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "crashtest/checker.hpp"

namespace perdure::crashtest {

struct CrashTest {
  std::string run;
  CheckCommand check;
  std::uint64_t seed = 1;
  /// The most times that the check is run.
  std::uint64_t max_states = 1000;
  /// Where the directory of a failing state is made.
  std::filesystem::path keep_under = ".";
};

struct Failure {
  /// When the power failed, and what was lost.
  std::string cut;
  /// The same for a second cut, during the check's recovery. Empty if there was none.
  std::string recovery_cut;
  /// What the run had printed by then.
  std::string run_output;
  /// The heaps that were still being created, and may be absent or empty.
  std::vector<std::string> unfinished_heaps;
  Verdict verdict;
  std::filesystem::path kept;
};

struct Report {
  std::vector<std::string> heaps;
  std::uint64_t operations = 0;
  /// How often the check ran, how many different contents it met, and how often after a second cut.
  std::uint64_t checks = 0;
  std::uint64_t distinct_states = 0;
  std::uint64_t recovery_checks = 0;
  /// Whether the check met every state that one cut of this run can leave.
  bool is_exhaustive = false;
  /// False suggests that the check looks in the wrong place.
  bool check_opened_a_heap = false;
  std::optional<Failure> failure;
};

/// Records the run, then checks its crash states until one fails. Whatever happens, each heap ends as the
/// run left it. Throws if the run fails or changes no heap.
Report run_crash_test(const CrashTest& test,
                      detail::FunctionRef<void(std::uint64_t done, std::uint64_t total)> progress);

/// Runs the check once, on a state that `run_crash_test` kept. The heaps end as they were.
Verdict replay(const std::filesystem::path& kept, const CheckCommand& check);

}  // namespace perdure::crashtest
