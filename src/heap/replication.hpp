#pragma once

// What the replication library needs of a `checkpoint` heap beyond the public API, and so is exported. Above
// all it replaces one heap by a copy of another, a chunk at a time. staging.hpp has the crash invariants.

#include <perdure/export.h>

#include <exception>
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

/// Fails the heap as a broken disk would, so that it stores nothing of a section that is still open.
PERDURE_API void abandon_changes(Heap& heap, const std::exception_ptr& cause);

}  // namespace perdure::detail
