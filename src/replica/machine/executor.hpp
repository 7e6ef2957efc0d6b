#pragma once

#include <perdure/section.hpp>

#include <chrono>
#include <optional>
#include <random>
#include <span>

#include "replica/machine/crew.hpp"
#include "replica/machine/schedule.hpp"

namespace perdure::replica {

/// Calls the service's handlers, side by side where they commute and take long enough for that to pay.
class Executor {
 public:
  /// With a seed, commuting requests run in an order that follows from it, however cheap they are.
  Executor(Service& service, unsigned workers, std::optional<std::uint64_t> shuffle_seed);

  /// The workers join `section`, if there is one. Returns how many requests were in waves that the workers
  /// shared. Throws what would not be the same on all members.
  std::size_t run(std::span<Operation> operations, const Section* section);

 private:
  void run_one(Operation& operation);
  /// Returns how many this thread ran.
  std::size_t share(std::span<Operation> operations, std::span<const std::uint32_t> wave,
                    const Section* section);
  void note_cost(std::chrono::nanoseconds time, std::size_t count);

  Service& service_;
  Schedule schedule_;
  std::optional<std::mt19937_64> shuffler_;
  /// Of one request, lately.
  std::chrono::nanoseconds cost_ = std::chrono::milliseconds(1);
  Crew crew_;
};

}  // namespace perdure::replica
