#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "replica/machine/machine.hpp"

namespace perdure::replica {

/// Runs a machine on threads of its own, so that the loop waits neither for handlers nor for the heap's disk.
/// One thread runs all the jobs that have gathered as one batch, and the other syncs.
class Applier {
 public:
  /// Both are called on those threads. `on_news` means that there are results, or that more is durable.
  Applier(Machine& machine, std::function<void()> on_news,
          std::function<void(std::exception_ptr)> on_failure);
  Applier(const Applier&) = delete;
  Applier& operator=(const Applier&) = delete;
  ~Applier() { stop(); }

  /// Takes all of `jobs`. Waits while the machine is far behind, which is what slows a member's intake down.
  void push(std::vector<Job>& jobs);
  /// Waits until no job is left.
  void drain();

  /// If false, `on_news` follows once the machine has come to that position and made it durable.
  bool is_durable(std::uint64_t position);
  /// For whoever else has moved the machine on.
  void note_progress();

  std::vector<Results> take_results();

  /// Drops the jobs that have not begun.
  void stop();

 private:
  void apply();
  void keep_durable();
  void guard(void (Applier::*work)());

  Machine& machine_;
  std::function<void()> on_news_;
  std::function<void(std::exception_ptr)> on_failure_;

  std::mutex mutex_;
  std::condition_variable jobs_added_;
  std::condition_variable jobs_done_;
  std::condition_variable sync_due_;
  std::vector<Job> jobs_;
  std::size_t waiting_bytes_ = 0;
  std::vector<Results> results_;
  /// The lowest position that is waited for, or 0.
  std::uint64_t wanted_position_ = 0;
  bool is_stopping_ = false;

  std::thread applying_;
  std::thread syncing_;
};

}  // namespace perdure::replica
