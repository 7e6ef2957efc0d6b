#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "heap/engines/checkpoint/copy_arena.hpp"
#include "heap/engines/checkpoint/delta.hpp"
#include "log/reader.hpp"

namespace perdure::detail::checkpoint {

/// Each chunk's changes in the log, so that one chunk can be rebuilt without the others. Large runs stay in
/// the files. Small ones are copied, since reading each again would cost far more than applying it.
class LogIndex {
 public:
  /// One run in a file, or copies of several in memory.
  struct Run {
    const File* file;  ///< Null for copies.
    std::uint64_t offset;
    const std::byte* copies;
    std::uint64_t epoch;  ///< Of the first copy.
    std::uint32_t size_bytes;
    /// Of the bytes that the scan saw in the file. They may be read again much later.
    std::uint32_t checksum;
  };

  /// Scans the log through `last_epoch`, or through its last whole epoch. Throws on damage. It rewinds
  /// `arena`, and once that is full copies only what is smaller than a `Run`.
  LogIndex(log::View view, std::optional<std::uint64_t> last_epoch,
           std::shared_ptr<CopyArena> arena = std::make_shared<CopyArena>());

  [[nodiscard]] const log::View& view() const { return view_; }
  [[nodiscard]] const log::Span& span() const { return span_; }
  [[nodiscard]] std::uint64_t epoch() const { return span_.end.batch - 1; }

  /// No chunk from this one on has changes.
  [[nodiscard]] std::uint64_t chunk_count() const { return buckets_.size(); }

  /// Oldest first.
  [[nodiscard]] std::span<const Run> runs_of(std::uint64_t chunk) const {
    return chunk < chunk_count() ? std::span(buckets_[chunk].runs) : std::span<const Run>();
  }

  /// Applies the chunk's changes from `first_epoch` through `last_epoch`. Throws on damage.
  void replay(std::uint64_t chunk, std::uint64_t first_epoch, std::uint64_t last_epoch,
              ChunkContent& content) const;

 private:
  struct Bucket {
    std::vector<Run> runs;
    MutableBytes room;             ///< Where the next copy goes.
    std::uint64_t room_bytes = 0;  ///< All that it has been given.
  };

  void add_copy(Bucket& bucket, std::uint64_t epoch, Bytes changes);
  void apply_or_fail(Bytes changes, std::uint64_t epoch, ChunkContent& content) const;

  log::View view_;
  std::vector<Bucket> buckets_;  ///< By chunk.
  log::Span span_;
  std::shared_ptr<CopyArena> arena_;
};

}  // namespace perdure::detail::checkpoint
