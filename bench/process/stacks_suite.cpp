// The bytes that checkpoints save of a stack, against the whole pages of it that were written.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/child.hpp"
#include "harness/files.hpp"
#include "heap/engines/checkpoint/delta.hpp"
#include "process/checkpointed_run.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

constexpr std::array stack_patterns{"random",    "stream", "sparse", "quicksort",
                                    "recursive", "normal", "poisson"};
constexpr unsigned stack_interval_ms = 10;
/// In these the stack is new, and so all of it is saved.
constexpr std::size_t skipped_checkpoints = 5;

struct StackBytes {
  double saved = 0;
  double in_pages = 0;

  [[nodiscard]] double times_fewer() const { return in_pages / saved; }

  void add(const StackBytes& other, double weight = 1) {
    saved += weight * other.saved;
    in_pages += weight * other.in_pages;
  }
};

/// The mean over one run's checkpoints. The program has work without end, so their number does not depend on
/// its speed.
StackBytes measure_stack(const Settings& settings, const char* pattern, const std::filesystem::path& home) {
  CheckpointedRun run(settings, home, stack_interval_ms,
                      {PERDURE_STACKS_PROGRAM, pattern, std::to_string(UINT64_MAX)});
  const auto wanted_count = static_cast<unsigned>(std::max(settings.seconds(50), 3.0));
  StackBytes total;
  unsigned count = 0;
  for (std::size_t index = skipped_checkpoints; count < wanted_count || total.saved == 0; ++index, ++count) {
    run.await_checkpoint_after(index);
    const ReportedCheckpoint& checkpoint = run.checkpoints()[index];
    total.add(
        {static_cast<double>(checkpoint.stack_bytes), static_cast<double>(checkpoint.stack_page_bytes)});
  }
  return {total.saved / count, total.in_pages / count};
}

}  // namespace

void run_process_stacks(const Settings& settings, Report& report) {
  constexpr double header_share = static_cast<double>(sizeof(detail::checkpoint::ChangeHeader)) / block_bytes;
  // Where a stack starts within its page differs from run to run.
  const unsigned rounds = settings.rounds.value_or(3);
  Table table{"process_stacks", "bytes of the stack in a checkpoint, at 10 ms intervals"};
  StackBytes total;
  double log_sum = 0;
  for (const char* pattern : stack_patterns) {
    show_progress(fmt::format("process_stacks: {}", pattern));
    StackBytes mean;
    for (unsigned round = 0; round < rounds; ++round) {
      const ScratchDirectory home(settings.directory);
      mean.add(in_child("driver", [&] { return measure_stack(settings, pattern, home.path()); }),
               1.0 / rounds);
    }
    table.rows.push_back({{"pattern", pattern},
                          {"saved_bytes", mean.saved},
                          {"page_bytes", mean.in_pages},
                          {"times_fewer", mean.times_fewer()}});
    total.add(mean);
    log_sum += std::log(mean.times_fewer());
    if (pattern == std::string_view("sparse"))
      report.require_at_least("Stack bytes on Sparse, times fewer than pages", mean.times_fewer(), 100);
    if (pattern == std::string_view("stream")) {
      report.require_at_most("Stack bytes on Stream, over pages with a header each",
                             mean.saved / (mean.in_pages * (1 + header_share)), 1);
    }
  }
  table.rows.push_back({{"pattern", "total"},
                        {"saved_bytes", total.saved},
                        {"page_bytes", total.in_pages},
                        {"times_fewer", total.times_fewer()}});
  report.add_table(std::move(table));
  report.require_at_least("Stack bytes, times fewer than pages, geometric mean",
                          std::exp(log_sum / stack_patterns.size()), 4);
}

}  // namespace perdure::bench
