#pragma once

#include <atomic>
#include <memory>

#include "base/mapping.hpp"
#include "base/threads.hpp"
#include "medium/medium.hpp"

namespace perdure::stream {

/// Counts what goes to a medium, and holds it to the option `bandwidth`. One thread at a time adds.
class Meter {
 public:
  explicit Meter(std::uint64_t bytes_per_second = 0) : bytes_per_second_(bytes_per_second) {}

  void add(std::uint64_t size_bytes) {
    // No atomic addition: that would wait for the streamed stores.
    total_bytes_.store(total_bytes() + size_bytes, std::memory_order_relaxed);
    if (bytes_per_second_ != 0) take_time_for(size_bytes);
  }
  [[nodiscard]] std::uint64_t total_bytes() const { return total_bytes_.load(std::memory_order_relaxed); }

 private:
  void take_time_for(std::uint64_t size_bytes);

  std::uint64_t bytes_per_second_;
  std::atomic<std::uint64_t> total_bytes_ = 0;
  Clock::time_point busy_until_;
};

/// Writes a segment in whole lines: to a file in large pieces that the disk takes meanwhile, or to
/// persistent memory with non-temporal stores. Threads take turns, and each ends its turn with `settle`.
///
/// Everything passes through a buffer in the cache. The caller checksums that copy, so what is stored
/// matches its checksum even if the program was changing the array.
class Sink {
 public:
  Sink(Medium& medium, std::unique_ptr<File> file, Meter& meter);

  /// After a rename, so that messages have the new name. A mapping stays, with its pages.
  void replace_file(std::unique_ptr<File> file) { file_ = std::move(file); }
  /// Comes before any write that reaches `end`.
  void reserve(std::uint64_t end);

  /// Room for up to a block of whole lines. The caller fills it before the next call.
  MutableBytes claim(std::uint64_t offset, std::size_t size_bytes) {
    if (offset != start_ + filled_ || filled_ + size_bytes > capacity_bytes_) {
      pass_on();
      start_ = offset;
    }
    filled_ += size_bytes;
    return {buffer_.data() + filled_ - size_bytes, size_bytes};
  }
  /// Fills the last line up with zeros.
  void write(std::uint64_t offset, Bytes bytes);

  void settle(CallSite site = CallSite::current());
  /// Makes all that was settled, and all of this thread's, durable.
  void sync(CallSite site = CallSite::current());

 private:
  void pass_on();

  std::unique_ptr<File> file_;
  Meter& meter_;
  Lines* lines_;  ///< Null for a file.
  std::unique_ptr<Window> window_;
  MutableBytes mapped_;
  std::size_t capacity_bytes_;
  Mapping buffer_;
  std::uint64_t start_ = 0;
  std::size_t filled_ = 0;
  /// What has been written in a row, and the disk has not been told to take.
  std::uint64_t waiting_start_ = 0;
  std::uint64_t waiting_end_ = 0;
};

}  // namespace perdure::stream
