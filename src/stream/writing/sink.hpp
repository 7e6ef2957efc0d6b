#pragma once

#include <memory>

#include "stream/writing/channel.hpp"

namespace perdure::stream {

/// Writes a segment in whole lines: to a file in large direct writes that the disk takes meanwhile, or to
/// persistent memory with non-temporal stores. Threads take turns, and each ends its turn with `settle`.
///
/// Everything passes through a buffer. The caller checksums that copy, so what is stored
/// matches its checksum even if the program was changing the array.
class Sink {
 public:
  Sink(Medium& medium, std::unique_ptr<File> file, Channel& channel);
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  ~Sink();

  /// After a rename, so that messages have the new name. A mapping stays, with its pages.
  void replace_file(std::unique_ptr<File> file) { file_ = std::move(file); }
  /// Comes before any write that reaches `end`.
  void reserve(std::uint64_t end);

  /// Room for up to a block of whole lines. The caller fills it before the next call.
  MutableBytes claim(std::uint64_t offset, std::size_t size_bytes) {
    if (offset != start_ + filled_ || filled_ + size_bytes > capacity_bytes_) make_room(offset);
    filled_ += size_bytes;
    return {gathered_ + filled_ - size_bytes, size_bytes};
  }
  /// Fills the last line up with zeros.
  void write(std::uint64_t offset, Bytes bytes);

  void settle(CallSite site = CallSite::current());
  /// Makes all that was settled, and all of this thread's, durable.
  void sync(CallSite site = CallSite::current());

 private:
  void drain();
  void make_room(std::uint64_t offset);
  void pass_on(bool row_goes_on);
  void write_cached(std::uint64_t offset, Bytes bytes);

  std::unique_ptr<File> file_;
  Channel& channel_;
  Lines* lines_;  ///< Null for a file.
  std::unique_ptr<Window> window_;
  MutableBytes mapped_;
  std::size_t capacity_bytes_ = 0;
  std::byte* gathered_ = nullptr;  ///< In the channel's buffer, and bound for `start_`.
  std::uint64_t start_ = 0;
  std::size_t filled_ = 0;
  bool is_writing_ = false;  ///< Direct writes may be under way.
  /// What has been written in a row, and the disk has not been told to take.
  std::uint64_t waiting_start_ = 0;
  std::uint64_t waiting_end_ = 0;
};

}  // namespace perdure::stream
