#pragma once

#include <sys/signalfd.h>

#include <future>

#include "base/threads.hpp"
#include "process/capture/capturer.hpp"
#include "process/runs.hpp"

namespace perdure::process {

/// Takes over this process's signals, for as long as it lasts. Made before any thread is.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  // As they were, for the program to inherit.
  [[nodiscard]] const sigset_t& former_mask() const { return former_mask_; }
  [[nodiscard]] bool ignored_children() const { return ignored_children_; }

  [[nodiscard]] int descriptor() const { return signals_.get(); }
  /// Nothing if none is waiting.
  std::optional<signalfd_siginfo> take();

 private:
  sigset_t former_mask_{};
  bool ignored_children_;
  Descriptor signals_;
};

/// Stays with a program to its end. It passes signals on, and takes checkpoints: it copies while the program
/// is paused, and a thread stores the copy while the program goes on.
class Supervisor {
 public:
  Supervisor(Tracee& tracee, Capturer& capturer, SignalRelay& signals, const Observer& observer,
             std::chrono::microseconds interval);

  /// The program is paused. Unless it has been restored, it gets a checkpoint before it starts.
  Ending run(bool is_restored);

 private:
  void wait();
  void relay(const signalfd_siginfo& signal);
  /// False if it could not.
  bool begin_checkpoint(bool has_run);
  /// False if it has failed.
  bool finish_checkpoint();
  void name_obstacles(const std::vector<std::string>& obstacles);
  void give_up(const std::exception& failure);
  Ending stop();

  Tracee& tracee_;
  Capturer& capturer_;
  SignalRelay& signals_;
  const Observer& observer_;
  std::chrono::microseconds interval_;

  Clock::time_point due_;
  std::chrono::nanoseconds pause_{};
  Descriptor stored_bell_;
  std::future<Capturer::Stored> storing_;
  std::set<std::string> named_obstacles_;
  bool is_hindered_ = false;
  bool has_given_up_ = false;
  bool is_stop_wanted_ = false;
  bool follows_program_to_sleep_ = false;
};

}  // namespace perdure::process
