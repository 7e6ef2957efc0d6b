#include "cli/probe/study/neighbour.hpp"

#include <sched.h>

#include <atomic>
#include <cmath>
#include <random>
#include <thread>
#include <utility>

#include "cli/probe/timing.hpp"

namespace perdure::cli::probe {

Neighbour::Neighbour(std::uint64_t size_bytes) : links_(size_bytes / sizeof(Link)) {
  // Each link is spliced in after a random earlier one, which keeps them all in one cycle.
  std::minstd_rand random;
  for (std::size_t index = 1; index < links_.size(); ++index) {
    links_[index].next = std::exchange(links_[random() % index].next, index);
  }
}

void Neighbour::run(Kind kind, std::size_t steps) {
  if (kind == Kind::memory_bound) {
    for (std::size_t step = 0; step < steps; ++step) position_ = links_[position_].next;
    return;
  }
  double value = 1;
  for (std::size_t step = 0; step < steps; ++step)
    value = std::sqrt(value + static_cast<double>(step)) / value;
  keep(value);
}

double Neighbour::time_step_ns(Kind kind, std::size_t steps, detail::FunctionRef<void()> disturb) {
  std::atomic<bool> is_done = false;
  double elapsed_ns = 0;
  const std::jthread thread([&] {
    const double start_ns = thread_time_ns();
    run(kind, steps);
    elapsed_ns = thread_time_ns() - start_ns;
    is_done = true;
  });
  while (!is_done) disturb();
  return elapsed_ns / static_cast<double>(steps);
}

bool Neighbour::can_run_alongside() {
  cpu_set_t allowed;
  // The call fails only if there are more processors than the set can hold.
  return ::sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) > 1;
}

}  // namespace perdure::cli::probe
