#pragma once

#include <array>
#include <atomic>

#include "base/mapping.hpp"
#include "medium/medium.hpp"
#include "stream/task.hpp"

namespace perdure::stream {

/// The way to a medium, which all segments of a log share: buffers, the writes that are under way from them,
/// and the limit of the option `bandwidth`. One thread at a time uses it.
class Channel {
 public:
  /// Less goes through the page cache, which is then as fast.
  static constexpr std::size_t least_direct_bytes = mib;

  Channel(std::uint64_t bytes_per_second, bool is_direct);

  /// The size of `buffer`.
  [[nodiscard]] std::size_t capacity_bytes() const { return capacity_bytes_; }
  [[nodiscard]] std::byte* buffer() const { return slots_[current_].buffer.data(); }

  /// Starts writing whole blocks of `buffer`, and moves on to another. The old one can still be read.
  void write_direct(File& file, std::uint64_t offset, Bytes blocks);
  /// Waits for all of those, and throws the first failure.
  void drain();

  void count(std::uint64_t size_bytes) {
    // No atomic addition: that would wait for the streamed stores.
    total_bytes_.store(total_bytes() + size_bytes, std::memory_order_relaxed);
    if (bytes_per_second_ != 0) take_time_for(size_bytes);
  }
  /// For any thread.
  [[nodiscard]] std::uint64_t total_bytes() const { return total_bytes_.load(std::memory_order_relaxed); }

 private:
  struct Slot {
    Mapping buffer;
    bool is_huge = false;
    Task write;
  };

  void take_time_for(std::uint64_t size_bytes);

  std::uint64_t bytes_per_second_;
  std::size_t capacity_bytes_;
  /// A disk may finish all its requests at once, and then needs as many again to be waiting.
  std::array<Slot, 16> slots_;
  std::size_t current_ = 0;
  std::atomic<std::uint64_t> total_bytes_ = 0;
  Clock::time_point busy_until_;
};

}  // namespace perdure::stream
