#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "heap/allocator/structure_log.hpp"
#include "heap/chunk_events.hpp"
#include "heap/loader.hpp"
#include "heap/region.hpp"
#include "heap/thread_state.hpp"

namespace perdure::detail {

/// The allocator's lowest level: hands out whole chunks, lowest first, and grows the heap.
/// Callers are in a section, and hold the allocator's mutex.
class ChunkTable {
 public:
  ChunkTable(Region& region, Loader& loader, ChunkEvents& events, const StructureMutex& mutex);

  /// Claims `count` adjacent chunks of zeros, gives each this entry, and returns the first.
  std::optional<std::uint64_t> claim(ThreadState& thread, std::uint64_t count, ChunkEntry entry);

  /// Zeroes chunks, in memory and on the disk, and frees them.
  void discard(ThreadState& thread, std::uint64_t first, std::uint64_t count) noexcept;

  void discard_chunks_retired_before_restart(ThreadState& thread);

  void set(ThreadState& thread, std::uint64_t first, std::uint64_t count, ChunkEntry entry) noexcept;

  /// Before a change to the allocator's structure.
  void declare(ThreadState& thread, const void* start, std::uint64_t size_bytes) const noexcept;

  /// Needs no lock.
  [[nodiscard]] std::uint64_t used_bytes() const { return used_chunks_.load() * chunk_bytes; }

 private:
  std::uint64_t find_free_run(std::uint64_t count);

  Region& region_;
  Superblock& superblock_;
  Loader& loader_;
  ChunkEvents& events_;
  const StructureMutex& mutex_;
  std::uint64_t first_maybe_free_ = 1;
  std::atomic<std::uint64_t> used_chunks_ = 1;
  std::vector<std::uint64_t> retired_before_restart_;
};

}  // namespace perdure::detail
