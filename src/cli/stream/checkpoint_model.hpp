#pragma once

// A model of checkpoints that are partly staged in memory, after Fernando, "Adding Persistence to Main Memory
// Programming", 2020, sections 4.4.6 to 4.4.8. It measures nothing.

#include <optional>

namespace perdure::checkpoint_model {

inline constexpr double hour_s = 3600;
inline constexpr double year_s = 365 * 24 * hour_s;
inline constexpr double mebibyte = 1024 * 1024;

/// Sizes, bandwidths and power are for one processor. The defaults are those of tables 3 and 5, but for those
/// marked as assumed, which the text does not give.
struct Inputs {
  double processors = 100'000;
  /// The mean time between failures of one processor.
  double mtbf_s = 20 * year_s;
  /// The length of the run without checkpoints or failures.
  double compute_s = 24 * hour_s;
  /// Its length with a checkpoint each `interval_s`.
  double run_s = 48 * hour_s;
  double interval_s = 60;
  double destage_s = 10;
  /// The copies of the stage, the local one included.
  double replicas = 2;

  double checkpoint_bytes = 1024 * mebibyte;
  double medium_bytes_per_s = 512 * mebibyte;  ///< Assumed.
  double dram_bytes_per_s = 1024 * mebibyte;   ///< Twice that, as in figure 18.
  double network_bytes_per_s = 1024 * mebibyte;
  double core_w = 0.2;
  double dram_j_per_bit = 4e-12;
  double switch_j_per_bit = 21e-12;
  double link_j_per_bit = 5e-12;
  /// Between buddies. There is one link more.
  double switches = 1;

  double global_checkpoint_s = 60;  ///< Assumed, as are the rest.
  double local_recovery_s = 2;
  double global_recovery_s = 60;
  /// The share of failures that only a global checkpoint survives.
  double global_failure_share = 0.15;
};

// Section 4.4.6.

/// The chance that a run without checkpoints meets a failure.
double free_run_failure(const Inputs& inputs);
/// The chance that, at some checkpoint of the run, all copies of some stage fail before it is written out.
double staged_data_loss(const Inputs& inputs, double replicas);

// Section 4.4.7, and equation 9.

double checkpoint_s(const Inputs& inputs, double staged_bytes);
/// What to stage for the shortest checkpoint.
double best_staged_bytes(const Inputs& inputs);
/// Both are beside a checkpoint that stages nothing.
double extra_energy_j(const Inputs& inputs, double staged_bytes);
double saved_energy_j(const Inputs& inputs, double staged_bytes);
/// The most that can be staged for no more energy than it saves.
double break_even_bytes(const Inputs& inputs);

// Section 4.4.8.

struct Schedule {
  double interval_s = 0;
  /// Of all checkpoints.
  double global_share = 1;
};

/// The expected length of the run, if a local checkpoint takes `local_s`. It is infinite if failures undo
/// work faster than it is done.
double total_s(const Inputs& inputs, double local_s, const Schedule& schedule);
/// Nothing if no schedule ends.
std::optional<Schedule> best_schedule(const Inputs& inputs, double local_s);

}  // namespace perdure::checkpoint_model
