#pragma once

// The checkpoint engine, after CpNvm (Aksun, 2021). The program works on a copy in DRAM. Each epoch's
// changes become one batch of the log, and the log is folded into the image in the background.
//
// Crash invariants:
//  1. A batch holds the difference between two consistent cuts, and counts only when it is whole.
//  2. `sync` returns only after a batch whose cut came after the call is durable.
//  3. After any failure nothing more is logged or acknowledged, since the changes that were being copied
//     are no longer on any list.

#include <perdure/heap.hpp>

#include <array>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "heap/allocator/allocator.hpp"
#include "heap/engines/checkpoint/capture.hpp"
#include "heap/engines/checkpoint/folder.hpp"
#include "heap/engines/checkpoint/group_commit.hpp"
#include "heap/engines/checkpoint/snapshot.hpp"
#include "heap/gate.hpp"

namespace perdure::detail::checkpoint {

/// The parts of an open heap that its engine works with.
struct HeapParts {
  HeapDirectory& directory;
  const Region& region;
  const ThreadStates& threads;
  Gate& gate;
  ChunkEvents& events;
  const Allocator& allocator;
};

/// Any thread that is in no section may call any member.
class Engine {
 public:
  /// Continues from `snapshot`, which is in memory as far as `Capture` needs, and makes it durable.
  Engine(const HeapParts& heap, const Snapshot& snapshot, const Options& options,
         track::TrackerChoice tracker);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  /// Without `close` before it, leaves the files as a crash would.
  ~Engine();

  void sync();
  /// Takes a checkpoint if it can be had without waiting.
  void try_checkpoint() noexcept;
  void compact(Progress progress);
  void close();

  /// Also from inside a section.
  [[nodiscard]] bool has_failed() const { return has_failed_.load(std::memory_order_relaxed); }
  void throw_if_failed() const;
  void record_failure(const std::exception_ptr& failure);
  void add_stats(Stats& stats) const;

 private:
  bool checkpoint(Gate::Patience patience);
  bool capture_and_commit(Gate::Patience patience);
  void wait_for_log_room(const FoldPolicy& policy);
  void note_checkpoint(Clock::time_point start, Clock::time_point cut, std::uint64_t activity,
                       bool has_written);
  void close_epochs();
  void stop_epochs();
  void record_if_failing(FunctionRef<void()> step);
  void throw_findings();

  std::atomic<bool> has_failed_ = false;
  HeapParts heap_;
  Options options_;
  Options::Tracker tracker_kind_;
  std::string tracker_note_;
  /// How long a checkpoint may be at the disk before writers wait for it.
  Clock::duration allowed_delay_;
  log::Writer log_;
  Capture capture_;
  GroupCommit group_;

  mutable std::mutex mutex_;
  std::exception_ptr failure_;
  Clock::time_point last_start_ = Clock::now();
  Clock::time_point last_cut_ = last_start_;
  Clock::duration last_pause_{};
  std::uint64_t activity_at_last_cut_ = 0;
  std::uint64_t checkpoint_count_ = 0;
  std::array<Clock::duration, 1024> recent_pauses_{};
  bool is_stopping_ = false;
  std::condition_variable stop_requested_;

  Folder folder_;
  std::thread epoch_thread_;
};

}  // namespace perdure::detail::checkpoint
