#pragma once

#include <perdure/detail/function_ref.hpp>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include "stream/writing/arrays.hpp"

namespace perdure::stream {

/// Writes arrays into the open batch while the program computes: those that it has been told are finished,
/// and with `guesses` those that their forecasts say are. The snapshot compares checksums, and writes again
/// what has changed since, so nothing here has to be right.
class Precopier {
 public:
  Precopier(Arrays& arrays, bool guesses) : arrays_(arrays), guesses_(guesses) {}

  // For the program's thread, while `run` may be running.

  void hint(std::string_view name);
  /// Makes `run` return soon, until `allow`.
  void stop();

  // For that thread, while it is not.

  void allow() { is_stopping_ = false; }
  [[nodiscard]] bool has_work() const { return (guesses_ && started_) || !hints_.empty(); }
  [[nodiscard]] Clock::duration elapsed() const {
    return started_ ? Clock::now() - *started_ : Clock::duration{};
  }
  /// Each snapshot calls this for each array that it plans.
  void learn(Array& array, Clock::duration length, bool was_wrong) const;
  /// Returns what the iteration that has ended wrote early.
  std::uint64_t start_iteration();

  /// For the background thread. It has the arrays to itself, though not their memory.
  void run(detail::FunctionRef<Batch&()> open_batch);

 private:
  void sample_all_if_due();
  void write(Array& array, Batch& batch);

  Arrays& arrays_;
  bool guesses_;
  std::optional<Clock::time_point> started_;
  Clock::duration last_length_{};
  Clock::time_point next_sample_;
  bool has_new_samples_ = false;
  std::uint64_t written_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable wakes_;
  std::vector<std::string> hints_;
  std::atomic<bool> is_stopping_ = false;
};

}  // namespace perdure::stream
