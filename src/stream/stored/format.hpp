#pragma once

// What a rank's files hold. docs/format-stream.md gives the layout.
//
// The log is a row of segments, and each is complete by itself: its first version holds every array whole,
// and a later one holds what has changed. So collection only drops files, and an archive's copy is a segment.

#include <perdure/store_status.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "base/codec.hpp"
#include "log/anchor.hpp"
#include "medium/file_header.hpp"

namespace perdure::stream {

/// Whose data a file holds.
struct Identity {
  Uuid owner;
  std::uint64_t rank = 0;
  std::uint64_t ranks = 0;  ///< 0 until the first collective open.
  std::uint64_t run = 0;    ///< The same on all ranks from then on.
};

/// What the anchor says. Writing it is what commits a version.
struct Head {
  Identity identity{};
  /// The versions from `oldest` to `durable` lie in these segments. With none, no segment is in use.
  std::uint64_t first_segment = 0;
  std::uint64_t last_segment = 0;
  std::int64_t oldest = 1;
  std::int64_t durable = 0;
  /// All ranks are known to have this version.
  std::int64_t common = 0;
  /// Each writer has a higher one than any before it that it knows of, and than any from an earlier time.
  std::uint64_t generation = 0;
  /// The generation of the last collective open, or 0. Each version records it, since a rank's directory can
  /// miss a rewind, and then holds versions with the same numbers as the others and another content.
  std::uint64_t timeline = 0;
  /// The last generation that started by dropping versions, and the one before that did.
  std::uint64_t rewound_in = 0;
  std::uint64_t earlier_rewound_in = 0;
  std::int64_t rewound_to = 0;
  bool is_finished = false;

  static Head from(const Uuid& owner, const log::Anchor& anchor);
  [[nodiscard]] log::Anchor to_anchor() const;
};

struct SegmentHeader {
  static constexpr std::uint64_t first_offset = block_bytes;

  Identity identity{};
  std::uint64_t number = 0;  ///< 0 in an archive.
  std::int64_t first_version = 0;

  static SegmentHeader read(const File& file, const std::optional<Uuid>& owner);
  [[nodiscard]] FileHeader to_file_header() const;
};

/// The payload of a version's first record. Between the two lie the arrays' blocks, and then their checksums.
struct BatchExtent {
  std::uint64_t table_offset = 0;
  std::uint64_t index_offset = 0;
};

/// Consecutive blocks of an array, which also lie together in the file. The array's last may be short.
struct Run {
  std::uint64_t first_block = 0;
  std::uint64_t blocks = 0;
  std::uint64_t offset = 0;
  std::uint64_t table_place = 0;  ///< Of the first block's checksum.

  [[nodiscard]] std::uint64_t end_block() const { return first_block + blocks; }
  /// The part from block `first` up to `end`.
  [[nodiscard]] Run part(std::uint64_t first, std::uint64_t end) const {
    return {first, end - first, offset + (first - first_block) * block_bytes,
            table_place + (first - first_block)};
  }
};

/// What a version does to an array. One that it does not name stays as it was.
enum class Change : std::uint8_t { whole = 1, some_blocks = 2, removal = 3 };

struct Entry {
  Change change = Change::whole;
  ArrayLayout layout;
  std::vector<Run> runs;  ///< In order, and apart.
};

void encode_entry(Encoder& out, std::string_view name, Change change, const ArrayLayout& layout,
                  std::span<const Run> runs);
/// Reads what follows the name. It refuses runs that leave the array, or the batch that starts at `start`.
Entry decode_entry(Decoder& in, std::uint64_t start, const BatchExtent& extent);

/// Mixed into the stored checksums of blocks, so that what a recycled file still holds never passes.
inline std::uint64_t block_seed(const SegmentHeader& segment, std::uint64_t generation) {
  return segment.identity.owner.seed(segment.number, generation);
}

/// The blocks of `array` from `first` up to `end`.
template <class Byte>
std::span<Byte> blocks_of(std::span<Byte> array, std::uint64_t first, std::uint64_t end) {
  return array.subspan(first * block_bytes,
                       std::min<std::uint64_t>(end * block_bytes, array.size()) - first * block_bytes);
}

}  // namespace perdure::stream
