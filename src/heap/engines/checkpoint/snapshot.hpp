#pragma once

#include <perdure/heap.hpp>

#include <cstdint>
#include <filesystem>
#include <string>

#include "heap/directory.hpp"
#include "heap/engines/checkpoint/image.hpp"
#include "heap/engines/checkpoint/log_index.hpp"

namespace perdure::detail::checkpoint {

/// One durable epoch as the files hold it: the image, and the log on top. Opening it changes nothing.
class Snapshot {
 public:
  /// Makes the files of an empty heap.
  static void create(Medium& medium, const Uuid& owner, const AnchorFields& fields);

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

  /// Writes this epoch as a new heap, with an identity of its own and an empty log.
  void copy_to(const std::filesystem::path& destination, const Options& options, Progress progress) const;

  log::AnchorFile::Reading anchor;
  Image image;
  LogIndex log;
};

}  // namespace perdure::detail::checkpoint
