#pragma once

// Replaces one `checkpoint` heap by a copy of another, a chunk at a time, so that memory stays bounded.
// directory.hpp has the crash invariants. The replication library calls these, so they are exported.

#include <perdure/export.h>

#include <filesystem>
#include <memory>

#include "heap/engines/checkpoint/snapshot.hpp"

namespace perdure::detail {

/// The last durable epoch of a heap, beside its writer. The log is not folded past it while this lasts.
class PERDURE_API HeapSource {
 public:
  HeapSource(const std::filesystem::path& path, const Options& options);
  HeapSource(const HeapSource&) = delete;
  HeapSource& operator=(const HeapSource&) = delete;
  ~HeapSource();

  [[nodiscard]] checkpoint::Outline outline() const;
  /// The used part of a chunk, verified. It lasts until the next call.
  Bytes read_chunk(std::uint64_t chunk);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Stores a copy beside the heap at `path`, whose writer the caller is. The heap is not disturbed.
PERDURE_API void stage_replacement(const std::filesystem::path& path, const Options& options,
                                   const checkpoint::Outline& outline, checkpoint::FillChunk fill);

/// Has the staged copy take the place of the heap, now closed, when that is next opened for writing.
PERDURE_API void commit_replacement(const std::filesystem::path& path, const Options& options);

/// Gives the space of a staged copy back.
PERDURE_API void drop_replacement(const std::filesystem::path& path, const Options& options);

}  // namespace perdure::detail
