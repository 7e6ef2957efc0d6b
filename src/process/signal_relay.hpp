#pragma once

#include <array>
#include <csignal>
#include <deque>
#include <optional>

#include "base/descriptor.hpp"
#include "base/threads.hpp"
#include "process/control/tracee.hpp"
#include "process/state.hpp"

namespace perdure::process {

/// Takes over this process's signals for as long as it lasts, and passes them on to the program. It is made
/// before any thread is.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  // As they were, for the program to inherit.
  [[nodiscard]] const sigset_t& former_mask() const { return former_mask_; }
  [[nodiscard]] bool ignored_children() const { return ignored_children_; }

  /// As `Tracee::SignalFilter`, for the process `program`.
  bool lets_through(pid_t program, int number, pid_t sender);

  /// Call `serve` when the descriptor is readable, and at `next_due`.
  [[nodiscard]] int descriptor() const { return signals_.get(); }
  [[nodiscard]] std::optional<Clock::time_point> next_due() const;
  void serve(Tracee& tracee);

  /// Whether this process or the program has been sent SIGTERM.
  [[nodiscard]] bool is_stop_wanted() const { return is_stop_wanted_; }

 private:
  struct Waiting {
    int number;
    Clock::time_point arrival;
  };
  struct Delivery {
    /// The next that the program gets is one that was passed on.
    bool is_ours = false;
    /// When it last got one from its sender.
    Clock::time_point direct{};
  };

  void take_signals();

  sigset_t former_mask_{};
  bool ignored_children_;
  Descriptor signals_;
  std::deque<Waiting> waiting_;
  std::array<Delivery, signal_count + 1> deliveries_{};
  bool is_stop_wanted_ = false;
  bool follows_program_to_sleep_ = false;
};

}  // namespace perdure::process
