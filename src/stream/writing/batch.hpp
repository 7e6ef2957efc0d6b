#pragma once

#include <span>
#include <vector>

#include "stream/stored/stored_array.hpp"
#include "stream/writing/sink.hpp"

namespace perdure::stream {

/// Bytes for a place in a segment.
struct Write {
  std::uint64_t offset = 0;
  Bytes bytes;
};

/// Some of an array's blocks, and where they go.
struct Piece {
  Run run;
  Bytes content;
};

/// One version, while it is being written. Blocks get their places first, and may then be written in any
/// order, and again. Two threads may write or stage different blocks at once, if only one uses the sink.
class Batch {
 public:
  Batch(Sink& sink, const SegmentHeader& segment, std::uint64_t start, std::int64_t version,
        std::uint64_t generation);

  [[nodiscard]] Sink& sink() const { return sink_; }
  [[nodiscard]] std::uint64_t start() const { return start_; }
  [[nodiscard]] std::int64_t version() const { return version_; }

  /// A place for `size_bytes` of an array, from block `first_block`.
  Run place(std::uint64_t first_block, std::uint64_t size_bytes);
  /// Comes between `place` and `write`.
  void reserve() const { sink_.reserve(end_); }

  void write(const Piece& piece);
  /// Copies it to `room` instead, which has its size in whole lines. The caller writes it later.
  Write stage(const Piece& piece, MutableBytes room);
  /// The checksum of what was last written to a run's `block`, counted from the run's start. 0 if nothing
  /// was.
  [[nodiscard]] std::uint64_t sum_of(const Run& run, std::uint64_t block) const {
    return sums_[run.table_place + block];
  }

  /// Places and writes a whole array from another segment.
  Run copy(const StoredArray& array);

  // The index, once all is written or staged. Arrays are added by name.

  void start_index(std::uint64_t timeline, std::chrono::sys_time<std::chrono::nanoseconds> time,
                   const Attributes& attributes);
  void add(std::string_view name, Change change, const ArrayLayout& layout, std::span<const Run> runs) {
    encode_entry(index_, name, change, layout, runs);
  }
  /// What is left to write, besides what was staged. It lasts as long as this.
  std::vector<Write> finish();
  /// After `finish`, where the next version starts.
  [[nodiscard]] std::uint64_t end() const { return end_; }

 private:
  void frame(std::uint64_t offset, std::uint32_t part, Bytes payload, bool is_last,
             std::vector<std::byte>& into) const;

  Sink& sink_;
  SegmentHeader segment_;
  std::uint64_t start_;
  std::uint64_t end_;
  std::int64_t version_;
  std::uint64_t generation_;
  std::vector<std::uint64_t> sums_;
  Encoder index_;
  std::vector<std::byte> opening_;
  std::vector<std::byte> closing_;
};

/// Writes a whole version from another segment, but does not sync it.
void copy_version(const StoredVersion& stored, Batch& batch);

}  // namespace perdure::stream
