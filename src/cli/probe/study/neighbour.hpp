#pragma once

#include <perdure/detail/function_ref.hpp>

#include <cstdint>
#include <vector>

namespace perdure::cli::probe {

/// A program that has nothing to do with persistence, and shares the machine with one that has.
class Neighbour {
 public:
  enum class Kind { memory_bound, compute_bound };

  /// The memory-bound kind follows links at random through `size_bytes`.
  explicit Neighbour(std::uint64_t size_bytes);

  /// Takes `steps` steps on another thread, while this one calls `disturb` over and over. Returns the
  /// processor time of a step, in nanoseconds.
  double time_step_ns(Kind kind, std::size_t steps, detail::FunctionRef<void()> disturb);

  /// False if this process may use only one processor.
  static bool can_run_alongside();

 private:
  struct alignas(64) Link {
    std::size_t next = 0;
  };

  void run(Kind kind, std::size_t steps);

  std::vector<Link> links_;
  std::size_t position_ = 0;
};

}  // namespace perdure::cli::probe
