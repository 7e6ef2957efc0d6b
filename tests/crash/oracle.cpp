#include "crash/oracle.hpp"

#include <stdexcept>

#include "base/format.hpp"
#include "crashtest/kept_state.hpp"
#include "crashtest/trace_text.hpp"
#include "heap/directory.hpp"
#include "medium/medium.hpp"
#include "support/crashed_heap.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t second_cuts = 16;

void require(bool holds, const std::string& complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

void require_sound(const fs::path& path) {
  const VerifyReport report = Heap::verify(path);
  if (!report.problems.empty()) throw std::runtime_error("verify says: " + report.problems.front());
}

Options options_to_recover(const Recipe& recipe, const Promise& promise) {
  Options options = Options::parse(recipe.options);
  // Judging is not recorded.
  if (options.medium != Options::Medium::file) options.medium = Options::Medium::dax_emulated;
  options.create = !promise.exists;
  if (promise.exists) options.max_size_bytes = 0;
  return options;
}

/// An unfinished backup may be no heap at all, but must never be a wrong one.
void judge_backup(const fs::path& path, const History& history, const Promise& promise) {
  try {
    auto heap = Heap::open(path, "readonly");
    locate(heap, history, promise.backup.value_or(Position(history.lanes())));
  } catch (const Error& error) {
    if (!promise.backup && (error.code() == ErrorCode::not_found || error.code() == ErrorCode::not_a_heap))
      return;
    throw;
  }
  require_sound(path);
}

}  // namespace

void judge_heap(const fs::path& path, const Recipe& recipe, const History& history, const Promise& promise) {
  const Options options = options_to_recover(recipe, promise);
  // With no checksums, a wrong node would else be found by a wild read or an endless wait, and not by a
  // message. On `incll` this also sees it before any repair.
  if (detail::is_in_place(options.engine) && promise.exists) require_sound(path);
  auto heap = Heap::open(path, options);
  const Stats stats = heap.stats();
  require(stats.was_closed_cleanly || !promise.is_closed, "close() had returned, but the heap is not closed");
  require(stats.max_size_bytes >= promise.max_size_bytes, "the raised max_size is lost");
  const Position position = locate(heap, history, promise.durable);
  std::optional<std::uint64_t> expected_bytes = history.boundaries[0][position[0]]->allocated_bytes;
  if (!expected_bytes) {
    remove_contents(heap, history.lanes());
    expected_bytes = 0;
  }
  const std::uint64_t allocated_bytes = heap.stats().allocated_bytes;
  require(allocated_bytes == expected_bytes,
          format_text("{} bytes are allocated, not {}", allocated_bytes, *expected_bytes));
  heap.close();
  require_sound(path);
}

Recording record(const Recipe& recipe, std::uint64_t seed) {
  const crashtest::Scratch scratch;
  const auto recorder = sim::MemoryRecorder::start();
  Workload workload(recipe, scratch / "heap", seed, recorder);
  workload.run();
  return {recipe, scratch / "heap", recorder->trace(), workload.history()};
}

std::optional<std::string> Oracle::find_wrong_state(const Recording& recording,
                                                    const crashtest::ExplorationPlan& plan) {
  return judge_cuts(recording, plan, settings_.second_cut_period != 0);
}

std::optional<std::string> Oracle::judge_cuts(const Recording& recording,
                                              const crashtest::ExplorationPlan& plan, bool may_cut_again) {
  std::optional<std::string> wrong;
  crashtest::explore(recording.trace, plan, [&](const crashtest::Cut& cut) {
    try {
      judge(recording, cut);
      if (may_cut_again && ++first_cuts_ % settings_.second_cut_period == 0) {
        const auto second = judge_cuts(resume(recording, cut), {second_cuts, first_cuts_}, false);
        require(!second, "after a second cut: " + second.value_or(""));
      }
    } catch (const std::exception& error) {
      wrong = format_text("{}\nPower failed {}.", error.what(), crashtest::describe(cut, recording.trace));
      if (settings_.keeps_failure) {
        const std::string story = *wrong + "\n\n" + crashtest::list_operations(recording.trace);
        *wrong += " See " + crashtest::keep_state({cut.state, ""}, story, fs::temp_directory_path()).string();
      }
    }
    return !wrong;
  });
  return wrong;
}

void Oracle::judge(const Recording& recording, const crashtest::Cut& cut) {
  judged_.insert(crashtest::fingerprint(cut.state));
  const Promise& promise = recording.history.promises.at(cut.acknowledged);
  judge_heap(put_crashed_heap(cut.state.at(recording.path), scratch_.path()), recording.recipe,
             recording.history, promise);
  if (const auto backup = cut.state.find(backup_path(recording.path)); backup != cut.state.end()) {
    judge_backup(put_crashed_heap(backup->second, scratch_.path()), recording.history, promise);
  } else {
    require(!promise.backup, "the backup was not recorded");
  }
}

Recording Oracle::resume(const Recording& recording, const crashtest::Cut& cut) {
  Recipe recipe = recording.recipe;
  recipe.script = {Step::write, Step::sync, Step::write};
  History history = recording.history;
  // The cut may have kept a limit that was not promised yet, and a limit cannot be lowered.
  recipe.options += format_text(",max_size={}", history.promises.back().max_size_bytes);
  history.promises = {history.promises.at(cut.acknowledged)};
  history.promises.back().backup.reset();

  const fs::path path = put_crashed_heap(cut.state.at(recording.path), scratch_.path());
  const auto recorder = sim::MemoryRecorder::start();
  Workload workload(recipe, path, first_cuts_, recorder, std::move(history));
  workload.run();
  return {recipe, path, recorder->trace(), workload.history()};
}

}  // namespace perdure::testing
