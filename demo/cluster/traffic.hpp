#pragma once

#include <perdure/replica/client.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <thread>

namespace demo {

/// Threads that put new keys into a cluster's map, each as soon as its last one is acknowledged.
class Traffic {
 public:
  static constexpr unsigned writer_count = 8;
  /// How many writes of each thread the cluster has acknowledged.
  using Counts = std::array<std::uint64_t, writer_count>;

  explicit Traffic(const perdure::replica::ClientOptions& options);

  /// Throws if a write has failed.
  [[nodiscard]] Counts acknowledged() const;
  /// Lets the writes under way finish, and gives the final counts.
  Counts stop();

 private:
  struct Writer {
    std::atomic<std::uint64_t> acknowledged = 0;
    std::atomic<bool> has_failed = false;
    std::exception_ptr failure;
    std::jthread thread;
  };

  std::array<Writer, writer_count> writers_;
};

std::uint64_t total_of(const Traffic::Counts& counts);

/// Reads back all those writes, and returns how many are missing or wrong.
std::uint64_t count_lost(const perdure::replica::ClientOptions& options, const Traffic::Counts& counts);

}  // namespace demo
