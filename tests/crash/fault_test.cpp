// Each fault, at every operation of a workload.

#include <cstring>

#include "crash/oracle.hpp"
#include "crash/recipes.hpp"
#include "support/errors.hpp"
#include "support/long_run.hpp"

namespace perdure::testing {
namespace {

namespace fs = std::filesystem;
using sim::Fault;

/// A heap in place that finds no room to grow ahead of its need asks again, for just what it needs.
bool has_asked_again(const sim::MemoryRecorder& recorder) {
  const sim::Trace trace = recorder.trace();
  if (recorder.step_of_strike() == trace.operations.size()) return false;
  const sim::Operation& next = trace.operations.at(recorder.step_of_strike());
  return next.kind == sim::Operation::Kind::map && next.name == "heap" && next.offset != 0;
}

/// One run of a short tour, with a fault at one of its operations.
class FaultyRun {
 public:
  FaultyRun(Recipe recipe, Fault fault, std::uint64_t operation, std::uint64_t seed)
      : recipe_(std::move(recipe)), workload_(recipe_, path_, seed, recorder_) {
    recorder_->inject(fault, operation);
    try {
      workload_.open();
      for (const Step step : recipe_.script) {
        failed_in_backup_ = step == Step::backup;
        workload_.take(step);
      }
      workload_.close();
    } catch (const Error& error) {
      error_ = error;
    }
    has_struck_ = recorder_->has_struck();
  }

  [[nodiscard]] std::uint64_t operations() const { return recorder_->attempts(); }
  [[nodiscard]] bool has_struck() const { return has_struck_; }
  [[nodiscard]] bool has_grown_at_second_try() const { return !error_ && has_asked_again(*recorder_); }
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }

  /// A failure to write the copy leaves the heap itself in order.
  void expect_no_more_acknowledgements(ErrorCode code) {
    Heap* const heap = workload_.heap();
    if (heap == nullptr || (failed_in_backup_ && std::strstr(error_->what(), "-backup") != nullptr)) return;
    // So does a failure to lengthen a heap that lives in place: the transaction is rolled back.
    if (std::strstr(error_->what(), "/heap/heap: cannot map") != nullptr) {
      const History history = workload_.history();
      EXPECT_EQ(locate(*heap, history, history.promises.back().durable), history.promises.back().durable);
      return;
    }
    EXPECT_THAT([&] { heap->sync(); }, fails_with(code));
    EXPECT_THAT([&] { return heap->write(); }, fails_with(code));
  }

  /// With the fault still in force, if it is one that lasts.
  void expect_acknowledged_data_to_open() {
    workload_.abandon();
    const History history = workload_.history();
    if (!history.promises.back().exists) return;
    for (const std::string access : {",readonly", ""}) {
      auto heap = Heap::open(
          path_,
          (recipe_.options.find("sim-dax") == std::string::npos ? "medium=sim" : "medium=sim-dax") + access);
      locate(heap, history, history.promises.back().durable);
    }
  }

  /// Reopens without a power cut, goes on, and then cuts the power anywhere from the fault onward.
  void expect_recovery(Oracle& oracle, std::uint64_t seed) {
    workload_.abandon();
    recorder_->inject(Fault::none);
    const std::size_t fault_step = recorder_->trace().operations.size();
    workload_.open();
    for (const Step step : {Step::write, Step::sync}) workload_.take(step);
    workload_.close();
    const Recording recording{recipe_, path_, recorder_->trace(), workload_.history()};
    const auto wrong = oracle.find_wrong_state(recording, {is_long_run() ? 100U : 10U, seed, fault_step});
    EXPECT_FALSE(wrong) << *wrong;
  }

 private:
  Recipe recipe_;
  crashtest::Scratch scratch_;
  fs::path path_ = scratch_ / "heap";
  std::shared_ptr<sim::MemoryRecorder> recorder_ = sim::MemoryRecorder::start();
  Workload workload_;
  std::optional<Error> error_;
  bool failed_in_backup_ = false;
  bool has_struck_ = false;
};

struct Tour {
  std::string name;
  Recipe recipe;
  /// How many of its operations the normal run strikes, evenly spread. The long run strikes all.
  std::uint64_t strikes = 1;
};

std::ostream& operator<<(std::ostream& stream, const Tour& tour) { return stream << tour.name; }

class Faults : public ::testing::TestWithParam<Tour> {
 protected:
  /// Calls `examine` on a run for each operation, and then expects the heap to recover.
  static void sweep(Fault fault, const std::function<void(FaultyRun&)>& examine);
};

INSTANTIATE_TEST_SUITE_P(
    , Faults,
    ::testing::Values(Tour{"checkpoint", short_tour(), 16}, Tour{"redo", short_tour("engine=redo"), 6},
                      Tour{"redo_dax", short_tour("engine=redo,medium=sim-dax"), 5},
                      Tour{"undo", short_tour("engine=undo,medium=sim-dax"), 6},
                      Tour{"incll", short_tour("engine=incll,medium=sim-dax,epoch=manual"), 3}),
    [](const auto& each) { return each.param.name; });

void Faults::sweep(Fault fault, const std::function<void(FaultyRun&)>& examine) {
  const std::uint64_t operations = FaultyRun(GetParam().recipe, fault, UINT32_MAX, 1).operations();
  ASSERT_GT(operations, 30U);
  const std::uint64_t stride =
      is_long_run() ? 1 : std::max<std::uint64_t>(operations / GetParam().strikes, 1);
  Oracle oracle({});
  for (std::uint64_t seed = 1; seed <= (is_long_run() ? 10 : 1); ++seed) {
    // Each kind of fault starts elsewhere, so that together they strike more places.
    const std::uint64_t first = stride * static_cast<std::uint64_t>(fault) / 6;
    for (std::uint64_t operation = first; !HasFailure(); operation += stride) {
      SCOPED_TRACE("seed " + std::to_string(seed) + ", operation " + std::to_string(operation));
      FaultyRun run(GetParam().recipe, fault, operation, seed);
      if (!run.has_struck()) break;
      EXPECT_NO_THROW(examine(run));
      EXPECT_NO_THROW(run.expect_recovery(oracle, operation));
    }
  }
}

void expect_lasting_failure(FaultyRun& run, ErrorCode code, const std::string& cause) {
  ASSERT_TRUE(run.error()) << "the fault was swallowed";
  EXPECT_EQ(run.error()->code(), code);
  EXPECT_THAT(run.error()->what(), ::testing::HasSubstr(cause));
  run.expect_no_more_acknowledgements(code);
}

TEST_P(Faults, OneIoErrorAnywhereEndsAllAcknowledgementsAndLosesNothing) {
  sweep(Fault::io_error,
        [](FaultyRun& run) { expect_lasting_failure(run, ErrorCode::io, "Input/output error"); });
}

TEST_P(Faults, OneLackOfSpaceAnywhereSaysSoAndLosesNothing) {
  sweep(Fault::no_space, [](FaultyRun& run) {
    if (!run.has_grown_at_second_try()) expect_lasting_failure(run, ErrorCode::disk_full, "disk is full");
  });
}

TEST_P(Faults, AcknowledgedDataOpensWhileTheDiskIsStillFull) {
  sweep(Fault::disk_full, [](FaultyRun& run) {
    // The last few operations need no new space.
    if (run.error()) expect_lasting_failure(run, ErrorCode::disk_full, "disk is full");
    run.expect_acknowledged_data_to_open();
  });
}

TEST_P(Faults, ShortWriteAnywhereGoesUnnoticed) {
  sweep(Fault::short_write, [](FaultyRun& run) { EXPECT_FALSE(run.error()) << run.error()->what(); });
}

TEST_P(Faults, HeapOpensAtOnceAfterAKillAnywhere) {
  sweep(Fault::killed, [](FaultyRun& run) { EXPECT_TRUE(run.error()); });
}

TEST(FaultsInPlace, HeapWithNoRoomAheadGrowsByJustWhatItNeeds) {
  const auto grown_bytes = [](Fault fault) {
    const crashtest::Scratch scratch;
    const auto recorder = sim::MemoryRecorder::start();
    auto heap = Heap::open(scratch / "heap", "engine=undo,medium=sim-dax");
    recorder->inject(fault);
    heap.transact([&](Transaction&) { EXPECT_NE(heap.allocate(15 * mib), nullptr); });
    EXPECT_TRUE(fault == Fault::none || has_asked_again(*recorder));
    return fs::file_size(scratch / "heap" / "heap");
  };
  EXPECT_EQ(grown_bytes(Fault::none), 20 * mib);
  EXPECT_EQ(grown_bytes(Fault::no_space), 18 * mib);
}

// The program cannot be stopped at a declaration, so it goes on changing memory that is no longer logged.
TEST(FaultsInPlace, LogThatCannotGrowLosesOnlyItsTransaction) {
  const Recipe recipe{"growing_log",       "engine=undo,medium=sim-dax", {Edit::rewritten_block}, {}, 1, 1, 0,
                      {Frame::transaction}};
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    const crashtest::Scratch scratch;
    const auto recorder = sim::MemoryRecorder::start();
    Workload workload(recipe, scratch / "heap", seed, recorder);
    workload.open();
    // Opening again gives back any room that the log has grown by.
    for (const Step step : {Step::write, Step::reopen}) workload.take(step);
    recorder->inject(Fault::no_space);
    EXPECT_THAT([&] { workload.take(Step::write); }, fails_with(ErrorCode::disk_full, "undo.1"));
    workload.abandon();
    EXPECT_NO_THROW(workload.open()) << "seed " << seed;
  }
}

// A section cannot be rolled back, so its whole epoch goes.
TEST(FaultsInPlace, ExternalLogThatCannotGrowLosesOnlyItsEpoch) {
  const Recipe recipe{
      "growing_log", "engine=incll,medium=sim-dax,epoch=manual", {Edit::rewritten_block}, {}, 1, 1};
  const crashtest::Scratch scratch;
  const auto recorder = sim::MemoryRecorder::start();
  Workload workload(recipe, scratch / "heap", 1, recorder);
  workload.open();
  for (const Step step : {Step::write, Step::sync}) workload.take(step);
  const std::size_t first_step = recorder->trace().operations.size();
  const auto write_and_sync = [&] {
    workload.write([&](Editor& editor) {
      editor.put("in line", "lost");
      recorder->inject(Fault::disk_full);
      editor.apply(Edit::rewritten_block);
    });
    workload.take(Step::sync);
  };
  EXPECT_THAT(write_and_sync, fails_with(ErrorCode::disk_full, "undo.2"));
  workload.abandon();
  recorder->inject(Fault::none);
  workload.open();
  EXPECT_EQ(boundary_of(read_contents(*workload.heap(), 0)), 1U);
  workload.close();
  const Recording recording{recipe, scratch / "heap", recorder->trace(), workload.history()};
  const auto wrong = Oracle({}).find_wrong_state(recording, {30, 1, first_step});
  EXPECT_FALSE(wrong) << *wrong;
}

TEST(FaultsInRecovery, KillAnywhereInTheRecoveryOrLazyRepairOfInLineLogsLosesNothing) {
  const Recipe recipe{
      "repair", "engine=incll,medium=sim-dax,epoch=manual", {Edit::crowded_leaf}, {Step::write, Step::sync}};
  Oracle oracle({});
  for (std::uint64_t operation = 0;; ++operation) {
    const crashtest::Scratch scratch;
    const auto recorder = sim::MemoryRecorder::start();
    Workload workload(recipe, scratch / "heap", operation, recorder);
    workload.open();
    workload.write([](Editor& editor) {
      for (std::size_t key = 0; key < 10; ++key) editor.put(crowded_key(key), "old");
    });
    workload.take(Step::sync);
    workload.write([](Editor& editor) {
      for (const std::size_t key : {2U, 9U, 10U}) editor.put(crowded_key(key), "new");
      editor.apply(Edit::marked_memory);
    });
    workload.kill();

    const std::size_t first_step = recorder->trace().operations.size();
    recorder->inject(Fault::killed, operation);
    try {
      workload.open();  // It reads every leaf.
    } catch (const Error&) {
      ASSERT_TRUE(recorder->has_killed());
    }
    if (!recorder->has_killed()) {
      EXPECT_EQ(recorder->trace().operations.back().kind, sim::Operation::Kind::ordered_store);
      break;
    }
    workload.kill();
    workload.run();
    const Recording recording{recipe, scratch / "heap", recorder->trace(), workload.history()};
    const crashtest::ExplorationPlan plan{is_long_run() ? 1000U : 12U, operation, first_step};
    const auto wrong = oracle.find_wrong_state(recording, plan);
    ASSERT_FALSE(wrong) << "operation " << operation << ": " << *wrong;
  }
}

TEST(FaultsInRecovery, FaultWhileRecoveringAnUnsyncedEpochLosesNothing) {
  Oracle oracle({});
  for (const Fault fault : {Fault::io_error, Fault::killed}) {
    for (std::uint64_t operation = 0;; ++operation) {
      const crashtest::Scratch scratch;
      const auto recorder = sim::MemoryRecorder::start();
      const Recipe recipe{"small", "epoch=manual", {Edit::small_entries}, {Step::write, Step::sync}};
      Workload workload(recipe, scratch / "heap", operation, recorder);
      workload.open();
      for (const Step step : {Step::write, Step::sync, Step::write}) workload.take(step);
      recorder->inject(fault, 1);  // Between the record's write and its sync.
      ASSERT_THROW(workload.take(Step::sync), Error);
      workload.abandon();

      const std::size_t first_step = recorder->trace().operations.size();
      recorder->inject(fault, operation);
      try {
        workload.open();
        ASSERT_FALSE(recorder->has_struck()) << "operation " << operation << ": the fault was swallowed";
        EXPECT_GT(operation, 3U);
        break;
      } catch (const Error&) {
        recorder->inject(Fault::none);
      }
      workload.run();
      const auto wrong = oracle.find_wrong_state(
          {recipe, scratch / "heap", recorder->trace(), workload.history()}, {30, operation, first_step});
      ASSERT_FALSE(wrong) << "operation " << operation << ": " << *wrong;
    }
  }
}

}  // namespace
}  // namespace perdure::testing
