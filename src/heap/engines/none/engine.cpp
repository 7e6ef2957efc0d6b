#include "heap/engines/none/engine.hpp"

namespace perdure::detail::none {

void Engine::find_watched_changes(SaveOld save) {
  const Superblock& superblock = region_.superblock();
  for (std::uint64_t chunk = 1; chunk < superblock.chunk_count(); ++chunk) {
    const bool should_watch = superblock.entry(chunk).space == Space::watched;
    if (should_watch == (watched_ && watched_->is_watched(chunk))) continue;
    if (!watched_) {
      watched_ = std::make_unique<track::WatchedMemory>(region_.base(), chunk_bytes, line_bytes,
                                                        track::make_compare_tracker());
    }
    if (should_watch) {
      watched_->cover(region_.mapped_bytes());
      watched_->watch(chunk);
    } else {
      watched_->unwatch(chunk);
    }
  }
  if (!watched_) return;
  track::Extents changes;
  watched_->collect();
  watched_->compare(changes, save);
}

Engine::Ticket Engine::commit(ThreadState& thread, Changes& changes) {
  allocator_.commit(thread, changes.allocated, changes.freed, [](Offset /*word*/) {});
  return 0;
}

}  // namespace perdure::detail::none
