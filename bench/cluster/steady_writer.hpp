#pragma once

#include <perdure/replica/client.hpp>

#include <atomic>
#include <cstdint>
#include <future>
#include <vector>

namespace perdure::bench {

/// A thread that gives a map service's items new values, at an even pace.
class SteadyWriter {
 public:
  SteadyWriter(const replica::ClientOptions& options, std::uint64_t keys, unsigned value_bytes,
               double writes_per_s, std::uint64_t seed);
  SteadyWriter(const SteadyWriter&) = delete;
  SteadyWriter& operator=(const SteadyWriter&) = delete;
  ~SteadyWriter() { stop_ = true; }

  /// Returns each write's latency, which counts from when it was due: a stall so shows in every write that it
  /// holds up. Throws if one failed.
  std::vector<double> finish();

 private:
  std::atomic<bool> stop_ = false;
  std::future<std::vector<double>> latencies_ms_;
};

}  // namespace perdure::bench
