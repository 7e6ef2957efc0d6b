#pragma once

// Copies an epoch's changes out of memory.
//
// Copying while writers stand still would take a millisecond for each 100,000 lines. So a large epoch is
// copied in rounds: a round takes the list of changes in one short pause, and copies them while writers
// run on. It may copy half of a later change, but that change is on the next round's list, and later
// records win. Only the last round, which is small, copies during its pause.

#include <perdure/options.hpp>

#include <memory>
#include <vector>

#include "heap/auditor.hpp"
#include "heap/chunk_events.hpp"
#include "heap/engines/checkpoint/delta.hpp"
#include "heap/region.hpp"
#include "heap/thread_state.hpp"
#include "track/watched_memory.hpp"

namespace perdure::detail::checkpoint {

/// One thread at a time calls it. A round is `take`, `copy` and `encode_watched`, in that order.
class Capture {
 public:
  /// Starts from the memory as it is now. Watched chunks are loaded, and all chunks if `verify_writes`.
  Capture(const Region& region, const ThreadStates& threads, ChunkEvents& events, const Options& options,
          std::unique_ptr<track::PageTracker> tracker);

  /// With the gate closed: takes what has changed since the last round. Returns roughly how much there is
  /// to copy that need not be copied in the pause, in lines.
  std::uint64_t take();

  /// Copies what `take` found. The result is exact only in the last round, with the gate still closed.
  void copy(bool is_last_round, DeltaEncoder::Flush flush);

  /// Encodes the changes to watched memory, which `copy` put in the shadow.
  void encode_watched(DeltaEncoder::Flush flush);

  /// Between rounds, with the gate closed: brings the shadow up to date, and tells `on_old` what it held.
  /// The next round encodes those changes.
  void update_shadow(track::WatchedMemory::OnOld on_old);

  [[nodiscard]] DeltaEncoder& encoder() { return encoder_; }
  /// Null unless `verify_writes`.
  [[nodiscard]] Auditor* auditor() const { return auditor_.get(); }

 private:
  void apply_events();
  void gather_declared();
  void encode_declared(DeltaEncoder::Flush flush);
  [[nodiscard]] bool compares_everything() const {
    return watched_.tracker_kind() == Options::Tracker::compare;
  }

  const Region& region_;
  const ThreadStates& threads_;
  ChunkEvents& events_;
  track::WatchedMemory watched_;
  std::unique_ptr<Auditor> auditor_;
  DeltaEncoder encoder_;

  std::size_t merged_changes_ = 0;
  bool has_raced_ = false;  ///< The last round copied while writers ran.
  std::vector<std::uint64_t> zeroed_chunks_;
  std::vector<track::Extents*> taken_lists_;
  track::Extents declared_;
  track::Extents watched_changes_;
  track::Extents scratch_;
};

}  // namespace perdure::detail::checkpoint
