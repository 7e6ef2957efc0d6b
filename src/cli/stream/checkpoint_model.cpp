#include "cli/stream/checkpoint_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace perdure::checkpoint_model {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

/// 1 - (1 - chance)^tries, for chances that 1 - chance would round away.
double at_least_once(double chance, double tries) {
  return chance >= 1 ? 1 : -std::expm1(tries * std::log1p(-chance));
}

/// Of the slower of the local copy and the buddies'.
double stage_s_per_byte(const Inputs& inputs) {
  return std::max(1 / inputs.dram_bytes_per_s, (inputs.replicas - 1) / inputs.network_bytes_per_s);
}

/// The total time is compute_s * (1 + mean_checkpoint_s / interval) / (useful - lost_per_s * interval).
struct Overheads {
  double mean_checkpoint_s;
  double useful;
  double lost_per_s;
};

Overheads overheads_of(const Inputs& inputs, double local_s, double global_share) {
  const double mttf_s = inputs.mtbf_s / inputs.processors;
  const double mean_checkpoint_s = std::lerp(local_s, inputs.global_checkpoint_s, global_share);
  const double mean_recovery_s =
      std::lerp(inputs.local_recovery_s, inputs.global_recovery_s, inputs.global_failure_share);
  // How many whole intervals a failure undoes on average, on its way back to a global checkpoint.
  const double extra_intervals = (1 - global_share) * inputs.global_failure_share / (2 * global_share);
  return {mean_checkpoint_s,
          1 - (mean_checkpoint_s / 2 + mean_recovery_s + extra_intervals * local_s) / mttf_s,
          (0.5 + extra_intervals) / mttf_s};
}

/// The interval is where the derivative is zero, or 0 if none ends.
Schedule best_with_share(const Inputs& inputs, double local_s, double global_share) {
  const auto [mean_checkpoint_s, useful, lost_per_s] = overheads_of(inputs, local_s, global_share);
  const double longest_s = std::max(useful, 0.0) / lost_per_s;
  return {longest_s / (1 + std::sqrt(1 + longest_s / mean_checkpoint_s)), global_share};
}

}  // namespace

double free_run_failure(const Inputs& inputs) {
  return at_least_once(inputs.compute_s / inputs.mtbf_s, inputs.processors);
}

double staged_data_loss(const Inputs& inputs, double replicas) {
  const double groups = inputs.processors / replicas;
  const double checkpoints = inputs.run_s / inputs.interval_s;
  return at_least_once(std::pow(inputs.destage_s / inputs.mtbf_s, replicas), groups * checkpoints);
}

double checkpoint_s(const Inputs& inputs, double staged_bytes) {
  return std::max((inputs.checkpoint_bytes - staged_bytes) / inputs.medium_bytes_per_s,
                  staged_bytes * stage_s_per_byte(inputs));
}

double best_staged_bytes(const Inputs& inputs) {
  return inputs.checkpoint_bytes / (1 + inputs.medium_bytes_per_s * stage_s_per_byte(inputs));
}

double extra_energy_j(const Inputs& inputs, double staged_bytes) {
  const double network_j_per_bit =
      inputs.switches * inputs.switch_j_per_bit + (inputs.switches + 1) * inputs.link_j_per_bit;
  return 8 * staged_bytes *
         (inputs.replicas * inputs.dram_j_per_bit + (inputs.replicas - 1) * network_j_per_bit);
}

double saved_energy_j(const Inputs& inputs, double staged_bytes) {
  return inputs.core_w * (checkpoint_s(inputs, 0) - checkpoint_s(inputs, staged_bytes));
}

// The saving rises in a line to the best split, and then falls in one.
double break_even_bytes(const Inputs& inputs) {
  const double extra_j_per_byte = extra_energy_j(inputs, 1);
  if (extra_j_per_byte > inputs.core_w / inputs.medium_bytes_per_s) return 0;
  return std::min(inputs.checkpoint_bytes, inputs.core_w * checkpoint_s(inputs, 0) /
                                               (extra_j_per_byte + inputs.core_w * stage_s_per_byte(inputs)));
}

double total_s(const Inputs& inputs, double local_s, const Schedule& schedule) {
  const auto [mean_checkpoint_s, useful, lost_per_s] = overheads_of(inputs, local_s, schedule.global_share);
  const double progress = useful - lost_per_s * schedule.interval_s;
  if (progress <= 0 || schedule.interval_s <= 0) return never;
  return inputs.compute_s * (1 + mean_checkpoint_s / schedule.interval_s) / progress;
}

// The share has no closed form. It is sought by its logarithm, on ever finer grids around the best so far.
std::optional<Schedule> best_schedule(const Inputs& inputs, double local_s) {
  constexpr double least_share = 1e-6;
  constexpr int steps = 200;
  constexpr int rounds = 4;
  Schedule best = best_with_share(inputs, local_s, 1);
  double step = -std::log(least_share) / steps;
  for (int round = 0; round < rounds; ++round, step /= steps) {
    const double centre = best.global_share;
    for (int place = -steps; place <= steps; ++place) {
      const Schedule other =
          best_with_share(inputs, local_s, std::clamp(centre * std::exp(place * step), least_share, 1.0));
      if (total_s(inputs, local_s, other) < total_s(inputs, local_s, best)) best = other;
    }
  }
  return total_s(inputs, local_s, best) < never ? std::optional(best) : std::nullopt;
}

}  // namespace perdure::checkpoint_model
