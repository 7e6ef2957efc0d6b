#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

namespace perdure::detail {

/// A change in how a chunk is tracked.
struct ChunkEvent {
  enum class Kind : std::uint8_t {
    claimed_marked,   ///< It was free, and now holds declared memory.
    claimed_watched,  ///< It was free, and now holds watched memory.
    promoted,         ///< It holds declared memory, and is watched from now on.
    discarded,        ///< It was zeroed, and is free.
  };
  std::uint32_t chunk;
  Kind kind;
};

/// Carries those changes from writers to the engine, which applies them in order at its next pause.
class ChunkEvents {
 public:
  /// With no engine to take them, events are dropped.
  explicit ChunkEvents(bool has_engine) : has_engine_(has_engine) {}

  /// Any thread may post. Promoting a chunk that is already watched does nothing.
  void post(std::uint64_t first_chunk, std::uint64_t count, ChunkEvent::Kind kind) noexcept;

  /// Throws `std::bad_alloc` if an event was ever dropped for lack of memory.
  std::vector<ChunkEvent> take();

 private:
  bool has_engine_;
  std::mutex mutex_;
  std::vector<ChunkEvent> events_;
  std::vector<bool> is_watched_;
  bool has_dropped_ = false;
};

}  // namespace perdure::detail
