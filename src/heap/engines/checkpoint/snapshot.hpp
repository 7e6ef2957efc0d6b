#pragma once

#include <perdure/heap.hpp>

#include <cstdint>
#include <filesystem>
#include <string>

#include "heap/directory.hpp"
#include "heap/engines/checkpoint/image.hpp"
#include "heap/engines/checkpoint/log_index.hpp"

namespace perdure::detail::checkpoint {

/// What a copy of a heap needs beside its chunks.
struct Outline {
  std::uint64_t epoch = 0;
  /// It carries over, because locks that the heap stored are void only under a later one.
  std::uint64_t generation = 0;
  std::uint64_t address = 0;
  std::uint64_t max_size_bytes = 0;
  std::uint64_t chunk_count = 0;
};

/// Fills zeroed `memory` with a chunk, and returns how many bytes it has used: a multiple of `block_bytes`.
using FillChunk = FunctionRef<std::uint64_t(std::uint64_t chunk, MutableBytes memory)>;

/// One durable epoch as the files hold it: the image, and the log on top. Opening it changes nothing.
class Snapshot {
 public:
  /// Makes the files of an empty heap.
  static void create(Medium& medium, const Uuid& owner, const AnchorFields& fields);

  /// Makes the files of a heap with these chunks and an empty log.
  static void create_copy(Medium& medium, const Uuid& owner, const Outline& outline, FillChunk fill);

  /// The last whole epoch, for the holder of the writer's lock.
  static Snapshot open_as_writer(HeapDirectory& directory);

  /// The last durable epoch, beside a writer or not. Leaves it pinned in `directory`, and is readable
  /// for as long as it stays so.
  static Snapshot open_as_reader(HeapDirectory& directory);

  [[nodiscard]] ChunkContent read_chunk(std::uint64_t chunk, MutableBytes memory) const {
    return image.read_chunk(chunk, log, memory);
  }

  [[nodiscard]] AnchorFields fields() const { return AnchorFields::from(anchor.anchor.owner_fields); }
  /// No chunk from this one on has ever been stored.
  [[nodiscard]] std::uint64_t chunk_count() const;
  [[nodiscard]] Outline outline() const;

  /// Writes this epoch as a new heap, with an identity of its own and an empty log.
  void copy_to(const std::filesystem::path& destination, const Options& options, Progress progress) const;

  log::AnchorFile::Reading anchor;
  Image image;
  LogIndex log;
};

}  // namespace perdure::detail::checkpoint
