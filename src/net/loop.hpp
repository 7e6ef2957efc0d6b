#pragma once

// libuv's event loop and handles, with owners.
//
// A handle belongs to its loop's thread, and ends before its loop. It may be destroyed from any callback,
// its own included, and is not called after that. A callback must not throw.

#include <chrono>
#include <functional>
#include <memory>

struct uv_loop_s;  // NOLINT(readability-identifier-naming): libuv's

namespace perdure::net {

class Loop {
 public:
  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  /// Calls callbacks until one of them calls `stop`.
  void run();
  void stop();

  [[nodiscard]] uv_loop_s* get() const { return loop_.get(); }

 private:
  std::unique_ptr<uv_loop_s> loop_;
};

/// A libuv handle and its callback, which libuv keeps until it has closed the handle.
struct HandleState;
struct HandleCloser {
  void operator()(HandleState* state) const noexcept;
};
using Handle = std::unique_ptr<HandleState, HandleCloser>;
using Callback = std::function<void()>;

struct Readiness {
  bool can_read = false;
  bool can_write = false;

  bool operator==(const Readiness&) const = default;
};

/// Calls back for as long as a descriptor is ready. It ends before the descriptor is closed.
class Watcher {
 public:
  /// An error on the descriptor is told as readiness for both, so that the next read or write finds it.
  Watcher(Loop& loop, int descriptor, std::function<void(Readiness)> on_ready);

  /// Costs nothing if the interest stays the same.
  void watch(Readiness interest);

 private:
  Handle handle_;
};

class Timer {
 public:
  Timer(Loop& loop, Callback on_time);

  /// Calls back once. Does nothing if the timer is running.
  void start(std::chrono::milliseconds delay);

 private:
  Handle handle_;
};

/// Lets other threads have a callback run on the loop.
class Doorbell {
 public:
  Doorbell(Loop& loop, Callback on_ring);

  /// From any thread. Several rings may give one callback.
  void ring();

 private:
  Handle handle_;
};

/// Calls back each time that the loop has served all ready descriptors.
class RoundEnd {
 public:
  RoundEnd(Loop& loop, Callback on_end);

 private:
  Handle handle_;
};

/// Calls back each time that the loop is about to wait, so after its timers too.
class BeforeWait {
 public:
  BeforeWait(Loop& loop, Callback on_wait);

 private:
  Handle handle_;
};

class SignalWatcher {
 public:
  SignalWatcher(Loop& loop, int signal_number, Callback on_signal);

 private:
  Handle handle_;
};

}  // namespace perdure::net
