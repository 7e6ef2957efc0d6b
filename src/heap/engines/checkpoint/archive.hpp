#pragma once

#include <algorithm>

#include "heap/engine.hpp"
#include "heap/engines/checkpoint/folder.hpp"
#include "heap/engines/checkpoint/snapshot.hpp"

namespace perdure::detail::checkpoint {

/// The writer's side of the files behind a heap in DRAM: the log, and the folder that empties it into the
/// image. The redo engine has one too.
class Archive {
 public:
  /// Continues from `snapshot`, and makes it durable. Failures in the background go to `engine`.
  Archive(const HeapParts& heap, const Snapshot& snapshot, const Options& options, detail::Engine& engine);

  log::Writer& log() { return log_; }
  Folder& folder() { return folder_; }

  /// For the heap's present size, or the size that it was prefaulted for.
  [[nodiscard]] FoldPolicy policy() const {
    return {fold_at_bytes_, std::max(allocator_.heap_bytes(), prefaulted_bytes_)};
  }
  /// On persistent memory, takes now the page faults that the option `prefault` is there to avoid.
  void prefault();
  /// Lets readers in other processes see all that is durable.
  void publish() { directory_.publish_epoch(log_.durable_batch()); }

  /// After the last commit, with the folder stopped.
  void close();
  void add_stats(Stats& stats) const;

 private:
  HeapDirectory& directory_;
  const Allocator& allocator_;
  std::uint64_t fold_at_bytes_;
  std::uint64_t prefaulted_bytes_;
  log::Writer log_;
  Folder folder_;
};

}  // namespace perdure::detail::checkpoint
