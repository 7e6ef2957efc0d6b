#pragma once

// The payload of the checkpoint engine's log records: new contents for ranges of the heap. Replaying it
// twice does no harm. A payload is a sequence of runs, each a `RunHeader` and that chunk's changes. A
// change is a 4-byte header and then its bytes, unless they are zeros. A change of no words is to a part of
// one word: a `WordPart` comes before its bytes.

#include <perdure/detail/function_ref.hpp>

#include <bitset>
#include <cstdint>
#include <optional>

#include "heap/layout.hpp"
#include "log/record.hpp"
#include "track/extent.hpp"

namespace perdure::detail::checkpoint {

struct RunHeader {
  std::uint32_t chunk;
  std::uint32_t changes_bytes;
};

struct ChangeHeader {
  std::uint32_t offset_words : 18;  ///< From the start of the chunk.
  std::uint32_t size_words : 13;
  std::uint32_t is_zeros : 1;
};
static_assert(sizeof(ChangeHeader) == 4 && chunk_bytes / word_bytes == 1U << 18);

struct WordPart {
  std::uint8_t offset_bytes : 4;  ///< From the start of the word.
  std::uint8_t size_bytes : 4;
};
static_assert(sizeof(WordPart) == 1);

/// Builds payloads in a record buffer. Moving or swapping one copies a few words.
class DeltaEncoder {
 public:
  /// Writes out a payload that has filled the buffer.
  using Flush = FunctionRef<void(log::RecordBuffer&, std::size_t payload_bytes)>;

  /// Adds the bytes at `source` as the new content of `extent`, widened to whole words.
  void add(track::Extent extent, const std::byte* source, Flush flush);
  /// As `add`, for a range of any size. It reads the rest of the first and the last word around `bytes`.
  void add_words(Offset offset, Bytes bytes, Flush flush);
  /// Adds a range of any size, and neither reads nor changes any byte beside it.
  void add_exact(Offset offset, Bytes bytes, Flush flush);
  void add_zeroed_chunk(std::uint64_t chunk, Flush flush);

  [[nodiscard]] bool is_empty() const { return size_bytes_ == 0; }
  /// Ends the payload, and passes it to `flush`.
  void finish(Flush flush);

 private:
  void add_word_part(Offset offset, Bytes bytes, Flush flush);
  /// Returns where to put the `stored_bytes` that follow the change's header.
  std::byte* begin_change(Offset offset, std::uint64_t size_bytes, std::uint64_t stored_bytes, Flush flush);
  void end_run();

  log::RecordBuffer buffer_;
  std::size_t size_bytes_ = 0;
  std::size_t run_start_ = 0;
  std::optional<std::uint64_t> run_chunk_;
};

/// Visits each run's chunk and changes. Returns false if the payload is malformed.
bool for_each_run(Bytes payload, FunctionRef<void(std::uint32_t chunk, Bytes changes)> visit);

inline constexpr std::size_t blocks_per_chunk = chunk_bytes / block_bytes;

/// A chunk being rebuilt from the image and the log.
struct ChunkContent {
  MutableBytes memory;
  /// All from here on is zeros, and has not been touched.
  std::uint64_t used_bytes = 0;
  /// The 4 KiB blocks that the log has changed.
  std::bitset<blocks_per_chunk> changed_blocks{};
};

/// Returns false if the changes are malformed.
bool apply_changes(Bytes changes, ChunkContent& chunk);

}  // namespace perdure::detail::checkpoint
