#include "heap/engines/checkpoint/capture.hpp"

#include <utility>

#include "base/prefetch.hpp"
#include "base/threads.hpp"

namespace perdure::detail::checkpoint {
namespace {

/// Comparing a page costs about as much as copying this many scattered lines.
constexpr std::uint64_t lines_per_compared_block = 32;

std::uint64_t watched_unit_bytes(const Options& options) {
  const bool by_line = options.granularity == Options::Granularity::line && !options.verify_writes;
  return by_line ? line_bytes : word_bytes;
}

}  // namespace

Capture::Capture(const Region& region, const ThreadStates& threads, ChunkEvents& events,
                 const Options& options, std::unique_ptr<track::PageTracker> tracker)
    : region_(region),
      threads_(threads),
      events_(events),
      watched_(region.base(), chunk_bytes, watched_unit_bytes(options), std::move(tracker)),
      auditor_(options.verify_writes ? std::make_unique<Auditor>(region) : nullptr) {
  const Superblock& superblock = region.superblock();
  for (std::uint64_t chunk = 1; chunk < superblock.chunk_count(); ++chunk) {
    const ChunkEntry entry = superblock.entry(chunk);
    if (!entry.holds_blocks()) continue;
    const bool is_watched = entry.space == Space::watched;
    events.post(chunk, 1, is_watched ? ChunkEvent::Kind::claimed_watched : ChunkEvent::Kind::claimed_marked);
  }
  apply_events();
  watched_.take_as_unchanged();
  if (auditor_) auditor_->accept_present_content();
}

void Capture::apply_events() {
  using enum ChunkEvent::Kind;
  for (const ChunkEvent& event : events_.take()) {
    // Each event starts the chunk's shadow afresh, or ends it.
    std::erase_if(watched_changes_,
                  [&](track::Extent change) { return chunk_of(change.offset()) == event.chunk; });
    // A new shadow is zeros, so the stored chunk must be too. A free one is, unless the last round copied
    // its new owner's bytes under declarations from before it was freed.
    if (event.kind == discarded || event.kind == promoted || (event.kind == claimed_watched && has_raced_)) {
      zeroed_chunks_.push_back(event.chunk);
    }
    if (event.kind == claimed_watched || event.kind == promoted) {
      watched_.cover(region_.mapped_bytes());
      watched_.watch(event.chunk);
    } else {
      watched_.unwatch(event.chunk);
    }
    if (auditor_) auditor_->apply(event);
  }
}

std::uint64_t Capture::take() {
  // Past this many extents the answer is "a lot" whatever their sizes, so the pause does not add them up.
  constexpr std::size_t max_measured_extents = 1024;
  apply_events();
  std::uint64_t lines = 0;
  threads_.for_each([&](ThreadState& thread) {
    thread.dirty.take();
    track::Extents& taken = thread.dirty.taken();
    if (taken.empty()) return;
    taken_lists_.push_back(&taken);
    lines += taken.size();
    if (taken.size() > max_measured_extents) return;
    for (const track::Extent extent : taken) lines += (extent.size_bytes() - 1) / line_bytes;
  });
  if (!compares_everything()) lines += watched_.collect() / block_bytes * lines_per_compared_block;
  // The auditor must see each round at rest.
  return auditor_ ? 0 : lines;
}

void Capture::update_shadow(track::WatchedMemory::OnOld on_old) {
  constexpr std::size_t slack = 1024;
  apply_events();
  watched_.collect();
  watched_.compare(watched_changes_, on_old);
  // Transactions that all abort may go on for long without a round.
  if (watched_changes_.size() < 2 * merged_changes_ + slack) return;
  track::sort_and_merge(watched_changes_, scratch_);
  merged_changes_ = watched_changes_.size();
}

void Capture::gather_declared() {
  for (track::Extents* const taken : taken_lists_) {
    declared_.insert(declared_.end(), taken->begin(), taken->end());
    track::recycle(*taken);
  }
  taken_lists_.clear();
  track::sort_and_merge(declared_, scratch_);
}

void Capture::copy(bool is_last_round, DeltaEncoder::Flush flush) {
  for (const std::uint64_t chunk : std::exchange(zeroed_chunks_, {})) encoder_.add_zeroed_chunk(chunk, flush);
  has_raced_ = !is_last_round;
  gather_declared();
  if (auditor_) {
    const track::Extents undeclared = auditor_->audit_marked(declared_);
    declared_.insert(declared_.end(), undeclared.begin(), undeclared.end());
    track::sort_and_merge(declared_, scratch_);
  }
  encode_declared(flush);
  track::recycle(declared_);
  track::recycle(scratch_);

  if (is_last_round && compares_everything()) watched_.collect();
  watched_.compare(watched_changes_);
  if (auditor_) auditor_->audit_pointers(watched_changes_);
}

void Capture::encode_declared(DeltaEncoder::Flush flush) {
  // The lines have mostly left the cache, so fetch far enough ahead to keep memory busy.
  constexpr std::size_t prefetch_distance = 16;
  const RacyReads racy_reads;
  const std::byte* const base = region_.base();
  std::uint64_t chunk = max_chunks;
  bool is_watched = false;
  for (std::size_t at = 0; at < declared_.size(); ++at) {
    if (at + prefetch_distance < declared_.size())
      prefetch_line(base + declared_[at + prefetch_distance].offset());
    const track::Extent extent = declared_[at];
    if (chunk_of(extent.offset()) != chunk) {
      chunk = chunk_of(extent.offset());
      is_watched = watched_.is_watched(chunk);
    }
    // Watched memory is logged from its shadow alone, so that the shadow always equals what is stored.
    if (is_watched) {
      watched_.suspect(extent);
    } else {
      encoder_.add(extent, base + extent.offset(), flush);
    }
  }
}

void Capture::encode_watched(DeltaEncoder::Flush flush) {
  for (const track::Extent extent : watched_changes_)
    encoder_.add(extent, watched_.shadow_of(extent.offset()), flush);
  track::recycle(watched_changes_);
  merged_changes_ = 0;
}

}  // namespace perdure::detail::checkpoint
