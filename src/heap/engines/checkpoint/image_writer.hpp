#pragma once

#include <cstdint>
#include <vector>

#include "base/mapping.hpp"
#include "heap/engines/checkpoint/image.hpp"

namespace perdure::detail::checkpoint {

/// Writes chunks into an image, a batch at a time, in the order that its crash invariants ask for.
class ImageWriter {
 public:
  /// Large enough to pay for two syncs of a disk, and small enough that a commit never queues behind much.
  static constexpr std::uint64_t disk_batch_buffers = 8;

  /// The chunks are as of `epoch`.
  ImageWriter(const Image& image, std::uint64_t epoch, std::uint64_t batch_buffers = disk_batch_buffers);

  /// Zeroed memory in which to build the next chunk.
  [[nodiscard]] MutableBytes next_buffer() const;

  /// Takes a chunk that was built in `next_buffer`. Only its changed blocks need to reach the image.
  void add(std::uint64_t chunk, ChunkContent content);

  /// Makes all that was added durable.
  void flush();

  [[nodiscard]] std::uint64_t written_bytes() const { return written_bytes_; }

 private:
  struct Pending {
    std::uint64_t chunk;
    ChunkContent content;
  };

  void write_changed_blocks(const Pending& pending);

  const Image& image_;
  std::uint64_t epoch_;
  std::uint64_t batch_buffers_;
  Mapping buffers_;
  std::uint64_t used_buffers_ = 0;
  std::vector<Pending> batch_;
  std::uint64_t written_bytes_ = 0;
};

}  // namespace perdure::detail::checkpoint
