#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace perdure {

using Clock = std::chrono::steady_clock;

/// Starts a named thread with all signals blocked, so that the program's handlers never run on it.
std::thread start_background_thread(const char* name, std::function<void()> work);

/// A background thread that does some work, rests for as long as the work asks, and does it again.
class RepeatingThread {
 public:
  /// Returns how long to rest, or nothing to end.
  using Work = std::function<std::optional<Clock::duration>()>;

  RepeatingThread() = default;
  RepeatingThread(const RepeatingThread&) = delete;
  RepeatingThread& operator=(const RepeatingThread&) = delete;
  ~RepeatingThread() { stop(); }

  void start(const char* name, Work work);
  /// Waits for the work under way, but not for a rest.
  void stop();

 private:
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  bool is_stopping_ = false;
  std::thread thread_;
};

/// Sleeps while the 32 bits at `word` equal `expected`. May return early.
void futex_wait(const void* word, std::uint32_t expected, std::optional<Clock::duration> timeout = {});
void futex_wake_one(const void* word);
void futex_wake_all(const void* word);

/// For loops that wait a moment for another thread: spins at first, then gives up the processor, since
/// that thread may be waiting for it.
class Backoff {
 public:
  static constexpr unsigned spin_rounds = 64;

  void wait() {
    if (++rounds_ > spin_rounds) return wait_long();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
  }

 private:
  void wait_long() const;

  unsigned rounds_ = 0;
};

/// Tries for a few microseconds, which is less than a sleep and a wake-up take. Returns whether it succeeded.
template <class Attempt>
bool spin_until(Attempt succeeds) {
  Backoff backoff;
  for (unsigned round = 0; round < Backoff::spin_rounds; ++round, backoff.wait()) {
    if (succeeds()) return true;
  }
  return false;
}

/// While one exists, ThreadSanitizer ignores this thread's reads. For copies that race with the program
/// by design, and whose torn parts a later copy replaces.
class RacyReads {
 public:
  RacyReads() {
    if (is_needed) begin();
  }
  RacyReads(const RacyReads&) = delete;
  RacyReads& operator=(const RacyReads&) = delete;
  ~RacyReads() {
    if (is_needed) end();
  }

 private:
  static void begin();
  static void end();

  static const bool is_needed;
};

/// True if the program runs under ThreadSanitizer, whether or not this library was built with it.
bool thread_sanitizer_is_active();

}  // namespace perdure
