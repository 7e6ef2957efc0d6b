#pragma once

// The image is the heap as a sparse file, as of the log's start. It is updated in place.
//
// Crash invariants:
//  1. A chunk's seal says: these bytes, with the log applied through epoch E, have this checksum.
//  2. A new seal is durable before any byte of its chunk changes. Only bytes that the log covers do change,
//     so invariant 1 holds for any mixture of old and new sectors.
//  3. The whole image is durable before the log that made it is dropped.

#include <cstdint>
#include <memory>

#include "base/uuid.hpp"
#include "heap/engines/checkpoint/delta.hpp"
#include "heap/engines/checkpoint/log_index.hpp"
#include "medium/medium.hpp"

namespace perdure::detail::checkpoint {

/// What the checkpoint engine keeps in the log's anchor.
struct AnchorFields {
  std::uint64_t address = 0;
  std::uint64_t max_size_bytes = 0;
  /// Each chunk below this has a seal, so there a seal of zeros is damage.
  std::uint64_t sealed_chunks = 0;
  std::uint64_t image_bytes = 0;

  static AnchorFields from(const log::OwnerFields& fields) {
    return {fields[0], fields[1], fields[2], fields[3]};
  }
  [[nodiscard]] log::OwnerFields stored() const {
    return {address, max_size_bytes, sealed_chunks, image_bytes};
  }
};

/// One entry of `image.sums`. It lies within a sector, and so changes atomically.
struct Seal {
  std::uint64_t epoch : 48 = 0;
  std::uint64_t used_blocks : 16 = 0;  ///< The checksum covers this many 4 KiB blocks. The rest are zeros.
  std::uint64_t checksum = 0;

  bool operator==(const Seal&) const = default;
};

/// The two files of the image. Any thread may read.
class Image {
 public:
  /// Each file is durable on return.
  static Image create(Medium& medium, const Uuid& owner);
  static Image open(Medium& medium, const Uuid& owner, const AnchorFields& fields, Access access);

  /// Fills zeroed `memory` with the chunk as of the end of `log`. Throws on damage. A fold may be under
  /// way, if it changes this chunk no further than `log` does.
  [[nodiscard]] ChunkContent read_chunk(std::uint64_t chunk, const LogIndex& log, MutableBytes memory) const;

  /// Throws if a fold has gone past `epoch`. The log that it came from was durable, so its end is lost.
  void require_nothing_after(std::uint64_t epoch, const File& log_end) const;

  [[nodiscard]] Seal seal_for(std::uint64_t chunk, std::uint64_t epoch, Bytes used) const;
  void write_seal(std::uint64_t chunk, const Seal& seal) const;

  [[nodiscard]] File& data() const { return *data_; }
  [[nodiscard]] File& seals() const { return *seals_; }

 private:
  Image(const Uuid& owner, std::shared_ptr<File> data, std::shared_ptr<File> seals);
  [[nodiscard]] Seal read_seal(std::uint64_t chunk) const;

  Uuid owner_;
  std::shared_ptr<File> data_;
  std::shared_ptr<File> seals_;
};

}  // namespace perdure::detail::checkpoint
