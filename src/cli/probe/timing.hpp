#pragma once

#include <algorithm>
#include <cstddef>
#include <ctime>
#include <utility>
#include <vector>

namespace perdure::cli::probe {

inline double thread_time_ns() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

/// The mean processor time of one of `count` calls. A stall counts, and a wait for a free core does not.
template <class Step>
double time_each_ns(std::size_t count, Step step) {
  const double start_ns = thread_time_ns();
  for (std::size_t index = 0; index < count; ++index) step(index);
  return (thread_time_ns() - start_ns) / static_cast<double>(count);
}

/// The sample that `fraction` of them are below. There must be one.
inline double percentile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  return samples[static_cast<std::size_t>(fraction * static_cast<double>(samples.size()))];
}

inline double median(std::vector<double> samples) { return percentile(std::move(samples), 0.5); }

/// Makes the compiler compute a value that nothing reads.
template <class T>
void keep(T value) {
  asm volatile("" : : "r"(value) : "memory");
}

}  // namespace perdure::cli::probe
