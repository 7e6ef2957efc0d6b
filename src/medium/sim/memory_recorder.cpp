#include "medium/sim/memory_recorder.hpp"

#include <algorithm>
#include <utility>

namespace perdure::sim {
namespace {

struct Current {
  std::mutex mutex;
  std::weak_ptr<MemoryRecorder> recorder;
};

Current& current_slot() {
  static Current slot;
  return slot;
}

}  // namespace

std::shared_ptr<MemoryRecorder> MemoryRecorder::start() {
  auto recorder = std::make_shared<MemoryRecorder>();
  const std::lock_guard guard(current_slot().mutex);
  current_slot().recorder = recorder;
  return recorder;
}

std::shared_ptr<MemoryRecorder> MemoryRecorder::current() {
  const std::lock_guard guard(current_slot().mutex);
  return current_slot().recorder.lock();
}

void MemoryRecorder::inject(Fault fault, std::uint64_t after) {
  const std::lock_guard guard(mutex_);
  fault_ = fault;
  fault_at_ = attempts_ + after;
}

bool MemoryRecorder::has_struck() const {
  const std::lock_guard guard(mutex_);
  return fault_ != Fault::none && attempts_ > fault_at_;
}

bool MemoryRecorder::has_killed() const {
  const std::lock_guard guard(mutex_);
  return fault_ == Fault::killed && attempts_ > fault_at_;
}

std::size_t MemoryRecorder::step_of_strike() const {
  const std::lock_guard guard(mutex_);
  return step_of_strike_;
}

std::uint64_t MemoryRecorder::attempts() const {
  const std::lock_guard guard(mutex_);
  return attempts_;
}

void MemoryRecorder::acknowledge(std::uint64_t count) {
  const std::lock_guard guard(mutex_);
  trace_.acknowledged_at_end = std::max(trace_.acknowledged_at_end, count);
}

Trace MemoryRecorder::trace() const {
  const std::lock_guard guard(mutex_);
  return trace_;
}

Fault MemoryRecorder::next_fault() {
  const std::uint64_t attempt = attempts_++;
  if (attempt == fault_at_) step_of_strike_ = trace_.operations.size();
  const bool lasts = fault_ == Fault::disk_full || fault_ == Fault::killed;
  return attempt == fault_at_ || (lasts && attempt > fault_at_) ? fault_ : Fault::none;
}

bool MemoryRecorder::kills_now() { return fault_ == Fault::killed && next_fault() == Fault::killed; }

void MemoryRecorder::append(Operation operation) {
  operation.acknowledged = trace_.acknowledged_at_end;
  trace_.operations.push_back(std::move(operation));
}

bool MemoryRecorder::wants_checkpoint() {
  const std::uint64_t period = checkpoint_period_;
  return period != 0 && ++sections_ % period == 0;
}

}  // namespace perdure::sim
