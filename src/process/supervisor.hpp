#pragma once

#include <future>
#include <set>

#include "process/capture/capturer.hpp"
#include "process/runs.hpp"
#include "process/signal_relay.hpp"

namespace perdure::process {

/// Stays with a program to its end, and takes its checkpoints: it copies while the program is paused, and a
/// thread stores the copy while the program goes on.
class Supervisor {
 public:
  Supervisor(Tracee& tracee, Capturer& capturer, SignalRelay& signals, const Observer& observer,
             std::chrono::microseconds interval);

  /// The program is paused. Unless it has been restored, it gets a checkpoint before it starts.
  Ending run(bool is_restored);

 private:
  /// Until something happens, or at most until then.
  void wait(std::optional<Clock::time_point> deadline);
  /// False if it could not. It may leave the program paused.
  bool begin_checkpoint(Capturer::Occasion occasion);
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

  std::chrono::nanoseconds pause_{};
  Descriptor stored_bell_;
  std::future<Capturer::Stored> storing_;
  std::set<std::string> named_obstacles_;
  bool is_hindered_ = false;
  bool has_given_up_ = false;
};

}  // namespace perdure::process
