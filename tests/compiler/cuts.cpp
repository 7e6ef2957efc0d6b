#include "compiler/cuts.hpp"

#include <algorithm>
#include <stdexcept>

#include "crashtest/trace_text.hpp"
#include "medium/sim/memory_recorder.hpp"
#include "support/crashed_heap.hpp"

namespace perdure::testing {
namespace {

using Step = sim::Operation::Kind;

constexpr const char* unrecorded = "medium=dax-emulated,create=off";

std::uint64_t count_points(const sim::Trace& trace) {
  return 1 + std::ranges::count_if(trace.operations, [](const sim::Operation& operation) {
           return operation.kind == Step::fence || operation.kind == Step::declared_write ||
                  operation.kind == Step::sync || operation.kind == Step::sync_directory;
         });
}

}  // namespace

Program Program::in(const Module& module) {
  return {[&](pd_heap* heap, std::uint64_t step) {
            if (module.get<int(pd_heap*, std::uint64_t)>("advance")(heap, step) != PD_OK)
              throw std::runtime_error(pd_last_error());
          },
          module.get<std::uint64_t(pd_heap*)>("digest")};
}

Boundary Boundary::of(const Program& program, const OpenHeap& heap) {
  const std::uint64_t digest = program.digest(heap);
  if (digest == 0) throw std::runtime_error("the structure is unsound");
  return {digest, heap.stats().allocated_bytes};
}

Run::Run(const Program& program, std::uint64_t first_step, std::uint64_t count, const std::string& options) {
  const crashtest::Scratch scratch;
  {
    const OpenHeap heap(scratch / "heap", options + ",medium=dax-emulated");
    for (std::uint64_t step = 0; step < first_step; ++step) program.advance(heap, step);
  }
  const auto recorder = sim::MemoryRecorder::start();
  const OpenHeap heap(scratch / "heap", options + ",medium=sim-dax");
  boundaries.push_back(Boundary::of(program, heap));
  for (std::uint64_t done = 0; done < count;) {
    program.advance(heap, first_step + done);
    recorder->acknowledge(++done);
    boundaries.push_back(Boundary::of(program, heap));
  }
  trace = recorder->trace();
  stats = heap.stats();
}

std::uint64_t Judge::judge(const sim::DirectorySnapshot& state, const std::string& options,
                           const std::function<bool(const OpenHeap&)>& test) {
  const std::filesystem::path path = put_crashed_heap(state, scratch_.path());
  std::uint64_t replays = 0;
  {
    const OpenHeap heap(path, options);
    if (!test(heap))
      throw std::runtime_error("with " + options + ", the heap is at no boundary that it may be at");
    replays = heap.stats().replays;
  }
  if (pd_verify(path.c_str(), nullptr) != PD_OK) throw std::runtime_error(pd_last_error());
  return replays;
}

sim::Trace record_recovery(const std::filesystem::path& path) {
  const auto recorder = sim::MemoryRecorder::start();
  const OpenHeap heap(path, "medium=sim-dax");
  return recorder->trace();
}

void Judge::cut_recovery(const sim::DirectorySnapshot& state,
                         const std::function<bool(const OpenHeap&)>& test) {
  judge(state, "readonly", test);
  const sim::Trace trace = record_recovery(put_crashed_heap(state, scratch_.path()));
  crashtest::explore(trace, {2 * count_points(trace), states_replayed}, [&](const crashtest::Cut& cut) {
    ++second_cuts;
    try {
      judge(cut.state.begin()->second, unrecorded, test);
    } catch (const std::exception& error) {
      throw std::runtime_error(error.what() + ("\nPower failed again " + crashtest::describe(cut, trace)));
    }
    return true;
  });
}

std::optional<std::string> Judge::find_wrong_state(const sim::Trace& trace, const Test& test) {
  std::optional<std::string> wrong;
  crashtest::explore(trace, {cuts_per_point * count_points(trace), 1}, [&](const crashtest::Cut& cut) {
    const auto is_right = [&](const OpenHeap& heap) { return test(heap, cut.acknowledged); };
    try {
      const sim::DirectorySnapshot& state = cut.state.begin()->second;
      const std::uint64_t replays = judge(state, unrecorded, is_right);
      most_replays = std::max(most_replays, replays);
      if (replays != 0 && states_replayed++ % std::max<std::uint64_t>(second_cut_period, 1) == 0 &&
          second_cut_period != 0)
        cut_recovery(state, is_right);
    } catch (const std::exception& error) {
      wrong = error.what() + ("\nPower failed " + crashtest::describe(cut, trace)) + " after " +
              std::to_string(cut.acknowledged) + " steps";
    }
    return !wrong;
  });
  return wrong;
}

std::optional<std::string> Judge::find_wrong_state(const Program& program, const Run& run) {
  return find_wrong_state(run.trace, [&](const OpenHeap& heap, std::uint64_t done) {
    const Boundary found = Boundary::of(program, heap);
    return found == run.boundaries.at(done) ||
           (done + 1 < run.boundaries.size() && found == run.boundaries[done + 1]);
  });
}

sim::DirectorySnapshot state_before_last_commit(const Run& run) {
  // A commit's two fences come last.
  std::size_t step = run.trace.operations.size();
  for (int fences = 0; fences < 2;) fences += run.trace.operations.at(--step).kind == Step::fence ? 1 : 0;
  sim::DirectorySnapshot state;
  crashtest::explore(run.trace, {1, 1, step, step}, [&](const crashtest::Cut& cut) {
    state = cut.state.begin()->second;
    return false;
  });
  return state;
}

}  // namespace perdure::testing
