#include "harness/usage.hpp"

#include <ctime>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "harness/clock.hpp"
#include "harness/machine.hpp"

namespace perdure::bench {
namespace {

std::uint64_t number_in(const char* file, const char* field) {
  const std::string text = read_field(file, field);
  if (text.empty()) throw std::runtime_error(std::string("this kernel has no ") + field + " in " + file);
  return std::stoull(text);
}

double cpu_seconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

double other_threads_cpu_seconds() {
  return cpu_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_seconds(CLOCK_THREAD_CPUTIME_ID);
}

/// A thread inside a long `fdatasync` shows in no counter, only in its state.
bool any_thread_waits_for_disk() {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (read_field(task.path() / "status", "State").starts_with('D')) return true;
  }
  return false;
}

}  // namespace

std::uint64_t anonymous_memory_bytes() {
  return (number_in("/proc/self/status", "RssAnon") + number_in("/proc/self/status", "RssShmem")) * 1024;
}

WrittenBytes written_bytes() {
  return {number_in("/proc/self/io", "wchar"), number_in("/proc/self/io", "write_bytes")};
}

double wait_until_quiet() {
  constexpr double window_seconds = 0.01;
  constexpr double quiet_cpu_share = 0.1;
  constexpr double patience_seconds = 300;
  const Stopwatch watch;
  for (double busy_seconds = 0; busy_seconds < patience_seconds; busy_seconds = watch.seconds()) {
    const double cpu_before = other_threads_cpu_seconds();
    const WrittenBytes written_before = written_bytes();
    sleep_seconds(window_seconds);
    if (!any_thread_waits_for_disk() && written_bytes() == written_before &&
        other_threads_cpu_seconds() - cpu_before < quiet_cpu_share * window_seconds) {
      return busy_seconds;
    }
  }
  throw std::runtime_error("background work did not end within five minutes");
}

}  // namespace perdure::bench
