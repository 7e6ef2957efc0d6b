#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/report.hpp"
#include "harness/workload.hpp"

namespace perdure::bench {

/// The columns of the `domains` suite.
inline constexpr std::array domain_names{"memory", "caches", "slow", "none"};

/// The parts of the `incll` suite. `control` runs only on request.
inline constexpr std::array part_names{"slowdown", "checkpoint", "delay", "epochs", "recovery", "control"};

/// Those of `names` that `filter` has, or all if it is empty.
std::vector<std::string> chosen_among(std::span<const char* const> names,
                                      const std::vector<std::string>& filter);

/// What the command line chose. The defaults are the full run.
struct Settings {
  std::filesystem::path directory = "build/bench-data";
  /// For emulated persistent memory.
  std::filesystem::path memory_directory = "/dev/shm";
  /// For every Perdure heap.
  std::string heap_options;

  std::uint64_t keys = 10'000'000;
  std::uint64_t scale_keys = 100'000'000;
  std::uint64_t recovery_heap_bytes = std::uint64_t{1} << 30;
  std::uint64_t booking_rows = 65'536;
  std::uint64_t incll_keys = 20'000'000;
  std::uint64_t server_keys = 1'000'000;
  std::uint64_t cluster_keys = 100'000;
  std::uint64_t catch_up_mib = 3072;
  std::uint64_t process_mib = 1024;
  /// For every member of a Perdure cluster, beside `heap_options`.
  std::string member_options;
  /// Replaces each cluster suite's own number of clients.
  std::optional<unsigned> clients;
  /// A multiple of 5 MiB.
  std::uint64_t snapshot_bytes = std::uint64_t{400} << 20;
  /// ADIOS2's C library. Empty to leave that peer out.
  std::string adios2_library;
  /// The `perdure` command. Empty if there is none that can serve.
  std::string server_program;
  unsigned server_threads = 1;
  bool plain_get = false;
  /// Multiplies every duration.
  double time_scale = 1;
  /// Replaces each suite's own number of rounds.
  std::optional<unsigned> rounds;

  // An empty list leaves the choice to each suite.
  std::vector<std::string> systems;
  std::vector<std::string> workloads;
  std::vector<std::string> distributions;
  std::vector<std::string> structures;
  std::vector<std::string> isolations;
  std::vector<std::string> domains;
  std::vector<std::string> parts;
  std::vector<unsigned> threads;
  std::vector<unsigned> write_percents;
  std::vector<unsigned> depths;
  std::vector<unsigned> value_bytes;
  std::vector<unsigned> intervals_ms;

  /// Tiny sizes, to check that everything runs.
  static Settings quick();

  [[nodiscard]] double seconds(double at_full_scale) const { return at_full_scale * time_scale; }
  /// For the suites in which size matters little, or costs much time.
  [[nodiscard]] std::uint64_t small_keys() const;

  /// Those of `usual` and `on_request` that were named, or `usual` if none was.
  [[nodiscard]] std::vector<std::string> chosen_systems(
      const std::vector<std::string>& usual, const std::vector<std::string>& on_request = {}) const;
  [[nodiscard]] bool includes(Workload workload) const;
  [[nodiscard]] bool includes_part(const std::string& part) const;
  [[nodiscard]] std::vector<Distribution> chosen_distributions() const;
  [[nodiscard]] std::vector<unsigned> threads_or(const std::vector<unsigned>& usual) const;
  [[nodiscard]] std::vector<unsigned> write_percents_or(const std::vector<unsigned>& usual) const;
  [[nodiscard]] std::vector<unsigned> chosen_write_percents() const { return write_percents_or({5, 50, 95}); }
  [[nodiscard]] std::vector<unsigned> depths_or(const std::vector<unsigned>& usual) const;
  [[nodiscard]] std::vector<unsigned> value_bytes_or(const std::vector<unsigned>& usual) const;

  [[nodiscard]] Facts facts() const;
};

}  // namespace perdure::bench
