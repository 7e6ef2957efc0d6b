#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "medium/sim/recorder.hpp"

namespace perdure::sim {

/// Records in memory, and injects faults. For tests that run in one process. Any thread may call any member.
class MemoryRecorder final : public Recorder {
 public:
  /// A recorder for every `sim` or `sim-dax` that this process opens from now on, until the next `start` or
  /// until the caller and those media have let go of it.
  static std::shared_ptr<MemoryRecorder> start();
  /// Null if there is none.
  static std::shared_ptr<MemoryRecorder> current();

  /// Lets `after` more operations pass, and then injects `fault`. `disk_full` and `killed` last until the
  /// next call, and the others strike once.
  void inject(Fault fault, std::uint64_t after = 0);
  /// Whether the fault last injected has had its turn.
  [[nodiscard]] bool has_struck() const;
  /// Whether that was `killed`. A fence cannot throw, so the program may not have noticed.
  [[nodiscard]] bool has_killed() const;
  /// How many operations the trace had when it first struck.
  [[nodiscard]] std::size_t step_of_strike() const;
  /// How many operations have been open to a fault so far.
  [[nodiscard]] std::uint64_t attempts() const;

  /// Raises the count that later operations carry as `acknowledged`.
  void acknowledge(std::uint64_t count);
  /// Asks the engine for a checkpoint at every Nth section. 0, the default, asks for none.
  void checkpoint_every(std::uint64_t sections) { checkpoint_period_ = sections; }

  [[nodiscard]] Trace trace() const;

  void lock() override { mutex_.lock(); }
  void unlock() noexcept override { mutex_.unlock(); }
  Fault next_fault() override;
  bool kills_now() override;
  void append(Operation operation) override;
  bool wants_checkpoint() override;

 private:
  mutable std::mutex mutex_;
  Trace trace_;
  Fault fault_ = Fault::none;
  std::uint64_t fault_at_ = 0;
  std::uint64_t attempts_ = 0;
  std::size_t step_of_strike_ = 0;
  std::atomic<std::uint64_t> checkpoint_period_ = 0;
  std::atomic<std::uint64_t> sections_ = 0;
};

}  // namespace perdure::sim
