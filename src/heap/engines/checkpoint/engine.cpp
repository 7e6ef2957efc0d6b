#include "heap/engines/checkpoint/engine.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace perdure::detail::checkpoint {
namespace {

/// A round of at most this many lines is copied during its pause, which takes about 0.1 ms.
constexpr std::uint64_t last_round_lines = 4096;
constexpr int max_rounds = 5;

Clock::duration allowed_delay(const Options& options) {
  constexpr std::chrono::milliseconds least_delay{250};
  return std::max<Clock::duration>(least_delay, 4 * options.epoch.value_or(std::chrono::microseconds{}));
}

void mark_dirty(ThreadState& thread, const Changes& changes) {
  changes.declared.for_each([&](Offset start, Offset end) { thread.dirty.add(start, end - start); });
}

/// Opens a closed gate at the end of a scope, if that has not been done.
class Pause {
 public:
  explicit Pause(Gate& closed_gate) : gate_(&closed_gate) {}
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause() { end(); }

  void end() {
    if (gate_ != nullptr) std::exchange(gate_, nullptr)->open();
  }

 private:
  Gate* gate_;
};

/// Applies back-pressure within a scope, which must not wait for any section.
class Throttle {
 public:
  Throttle(Gate& gate, Clock::time_point deadline) : gate_(gate) { gate.throttle_after(deadline); }
  Throttle(const Throttle&) = delete;
  Throttle& operator=(const Throttle&) = delete;
  ~Throttle() { gate_.end_throttle(); }

 private:
  Gate& gate_;
};

}  // namespace

Engine::Engine(const HeapParts& heap, const Snapshot& snapshot, const Options& options,
               track::TrackerChoice tracker)
    : detail::Engine(heap.directory.medium().path()),
      heap_(heap),
      options_(options),
      tracker_kind_(tracker.tracker->kind()),
      tracker_note_(std::move(tracker.note)),
      allowed_delay_(allowed_delay(options)),
      archive_(heap, snapshot, options, *this),
      log_(archive_.log()),
      folder_(archive_.folder()),
      capture_(heap.region, heap.threads, heap.events, options, std::move(tracker.tracker)) {
  if (options.epoch) epoch_thread_ = start_background_thread("perdure-epoch", [this] { close_epochs(); });
}

Engine::~Engine() {
  heap_.gate.cancel();
  folder_.stop();
  stop_epochs();
}

void Engine::sync() {
  group_.join([&] { return checkpoint(Gate::Patience::until_drained); });
  throw_findings();
}

void Engine::try_checkpoint() noexcept {
  try {
    group_.flush_if_idle([&] { return checkpoint(Gate::Patience::one_attempt); });
  } catch (const std::exception&) {
    return;  // It is recorded, and the next `write` or `sync` throws it.
  }
}

bool Engine::checkpoint(Gate::Patience patience) {
  throw_if_failed();
  bool is_durable = false;
  record_if_failing([&] { is_durable = capture_and_commit(patience); });
  return is_durable;
}

void Engine::find_watched_changes(SaveOld save) {
  const std::lock_guard lock(capture_mutex_);
  capture_.update_shadow(save);
}

Engine::Ticket Engine::commit(ThreadState& thread, Changes& changes) {
  heap_.allocator.commit(thread, changes.allocated, changes.freed,
                         [&](Offset word) { thread.dirty.add(word, word_bytes); });
  mark_dirty(thread, changes);
  return 0;
}

// What was restored is logged like any change, since version words have moved on.
void Engine::roll_back(ThreadState& thread, Changes& changes) { mark_dirty(thread, changes); }

bool Engine::capture_and_commit(Gate::Patience patience) {
  const auto append = [&](log::RecordBuffer& buffer, std::size_t size_bytes) {
    log_.append(buffer, size_bytes);
  };
  const auto commit = [&](log::RecordBuffer& buffer, std::size_t size_bytes) {
    log_.commit(buffer, size_bytes);
  };
  Gate& gate = heap_.gate;
  DeltaEncoder& encoder = capture_.encoder();
  const Clock::time_point start = Clock::now();
  const FoldPolicy policy = archive_.policy();
  log_.set_segment_limit(policy.segment_bytes);
  wait_for_log_room(policy);

  std::uint64_t previous_lines = UINT64_MAX;
  for (int round = 1; gate.close(patience); ++round) {
    Pause pause(gate);
    std::unique_lock capturing(capture_mutex_);
    throw_if_failed();  // A section that has just ended may have lost a declaration.
    const Clock::time_point cut = Clock::now();
    const std::uint64_t activity = gate.activity();
    const std::uint64_t lines = capture_.take();
    const bool is_shrinking = lines <= std::exchange(previous_lines, lines) / 2;
    const bool is_last_round = lines <= last_round_lines || !is_shrinking || round == max_rounds;
    const Throttle throttle(gate, start + allowed_delay_);
    if (!is_last_round) pause.end();
    capture_.copy(is_last_round, append);
    pause.end();
    capture_.encode_watched(append);
    capturing.unlock();
    if (!is_last_round) {
      // An empty buffer takes the last round without a write during the pause.
      if (!encoder.is_empty()) encoder.finish(append);
      continue;
    }
    const bool has_changes = !encoder.is_empty() || log_.has_open_batch();
    if (has_changes) {
      encoder.finish(commit);
      archive_.publish();
      if (policy.is_due(log_.durable_amount())) folder_.request();
    }
    note_checkpoint(start, cut, activity, has_changes);
    return true;
  }
  return false;
}

void Engine::wait_for_log_room(const FoldPolicy& policy) {
  if (checkpoint_count_ == 0 || !policy.is_overdue(log_.durable_amount())) return;
  const Throttle throttle(heap_.gate, Clock::now());
  folder_.request();
  folder_.wait_for_background();
  throw_if_failed();
}

void Engine::note_checkpoint(Clock::time_point start, Clock::time_point cut, std::uint64_t activity,
                             bool has_written) {
  const std::lock_guard lock(mutex_);
  last_start_ = start;
  last_cut_ = cut;
  last_pause_ = heap_.gate.take_closed_time();
  activity_at_last_cut_ = activity;
  if (has_written) recent_pauses_[checkpoint_count_++ % recent_pauses_.size()] = last_pause_;
}

void Engine::close_epochs() {
  // With no sections, checkpoints only look for writes outside them, in at most this share of the time.
  constexpr int idle_time_per_pause = 50;
  const Clock::duration epoch = options_.epoch.value_or(std::chrono::microseconds{});
  std::unique_lock lock(mutex_);
  while (!is_stopping_ && !has_failed()) {
    const Clock::time_point now = Clock::now();
    // However long the pauses are, writers get as long again.
    const bool is_idle = heap_.gate.activity() == activity_at_last_cut_;
    const Clock::duration rest = tracker_kind_ == Options::Tracker::compare || is_idle
                                     ? last_pause_ * (is_idle ? idle_time_per_pause : 2)
                                     : Clock::duration{};
    const Clock::time_point due = std::max(last_start_ + epoch, last_cut_ + rest);
    if (now < due) {
      stop_requested_.wait_until(lock, std::min(due, now + epoch));
      continue;
    }
    lock.unlock();
    try {
      group_.join([&] { return checkpoint(Gate::Patience::until_drained); });
    } catch (const std::exception&) {
      return;  // It is recorded, and the next `write` or `sync` throws it.
    }
    lock.lock();
  }
}

void Engine::stop_epochs() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  stop_requested_.notify_all();
  if (epoch_thread_.joinable()) epoch_thread_.join();
}

void Engine::compact(Progress progress) {
  group_.flush_in_turn([&] {
    const bool is_durable = checkpoint(Gate::Patience::until_drained);
    if (is_durable) record_if_failing([&] { log_.leave_segment(); });
    return is_durable;
  });
  folder_.fold(Folder::Readers::wait_for, progress);
  throw_findings();
}

void Engine::close() {
  stop_epochs();
  folder_.stop();
  checkpoint(Gate::Patience::until_drained);
  archive_.close();
  throw_findings();
}

void Engine::throw_findings() {
  if (Auditor* const auditor = capture_.auditor()) auditor->throw_findings(heap_.directory.medium().path());
}

void Engine::add_stats(Stats& stats) const {
  stats.tracker = name_of(tracker_kind_);
  stats.tracker_note = tracker_note_;
  archive_.add_stats(stats);
  stats.throttled = heap_.gate.throttled_time();
  if (const Auditor* const auditor = capture_.auditor()) auditor->add_stats(stats);
  std::vector<Clock::duration> pauses;
  {
    const std::lock_guard lock(mutex_);
    stats.checkpoints = checkpoint_count_;
    if (heap_.gate.activity() != activity_at_last_cut_) stats.lag = Clock::now() - last_cut_;
    pauses.assign(recent_pauses_.begin(),
                  recent_pauses_.begin() + std::min(checkpoint_count_, recent_pauses_.size()));
  }
  if (pauses.empty()) return;
  std::ranges::sort(pauses);
  stats.pause_median = pauses[pauses.size() / 2];
  stats.pause_p99 = pauses[divide_up(pauses.size() * 99, 100) - 1];
  stats.pause_max = pauses.back();
}

}  // namespace perdure::detail::checkpoint
