#include "heap/chunk_events.hpp"

#include <new>
#include <utility>

namespace perdure::detail {

void ChunkEvents::post(std::uint64_t first_chunk, std::uint64_t count, ChunkEvent::Kind kind) noexcept {
  using enum ChunkEvent::Kind;
  if (!has_engine_) return;
  const std::lock_guard lock(mutex_);
  try {
    if (is_watched_.size() < first_chunk + count) is_watched_.resize(first_chunk + count);
    for (std::uint64_t chunk = first_chunk; chunk < first_chunk + count; ++chunk) {
      if (kind == promoted && is_watched_[chunk]) continue;
      is_watched_[chunk] = kind == promoted || kind == claimed_watched;
      events_.push_back({static_cast<std::uint32_t>(chunk), kind});
    }
  } catch (const std::bad_alloc&) {
    has_dropped_ = true;
  }
}

std::vector<ChunkEvent> ChunkEvents::take() {
  const std::lock_guard lock(mutex_);
  if (has_dropped_) throw std::bad_alloc();
  return std::exchange(events_, {});
}

}  // namespace perdure::detail
