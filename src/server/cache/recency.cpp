#include "server/cache/recency.hpp"

#include "base/options.hpp"

namespace perdure::server {

Recency::Recency(std::uintptr_t heap_address)
    : heap_address_(heap_address), regions_(largest_max_size_bytes / region_bytes) {}

std::uint32_t Recency::tick() const {
  using Ticks = std::chrono::duration<std::int64_t, std::ratio<1, Use::ticks_per_second>>;
  const std::int64_t ticks = std::chrono::duration_cast<Ticks>(Clock::now() - start_).count() + 1;
  return static_cast<std::uint32_t>(std::min<std::int64_t>(ticks, Use::last_tick));
}

Recency::Note* Recency::add_region(std::uint64_t region) {
  const std::lock_guard lock(mutex_);
  if (Note* const notes = regions_[region].load()) return notes;
  const Mapping& mapping = mappings_.emplace_back((2 * region_bytes >> least_size_bits) * sizeof(Note));
  prefer_huge_pages(mapping.bytes(), false);
  auto* const notes = reinterpret_cast<Note*>(mapping.data());
  regions_[region].store(notes, std::memory_order_release);
  return notes;
}

}  // namespace perdure::server
