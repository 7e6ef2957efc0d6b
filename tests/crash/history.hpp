#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "crash/editor.hpp"

namespace perdure::testing {

/// For each lane, the number of one of its section boundaries.
using Position = std::vector<std::size_t>;

/// A lane's model at the end of a section.
struct Boundary {
  Contents contents;
  /// The sections that had ended when this one began. A heap that holds it must hold them.
  Position needs;
  /// Of the whole heap, so it is known only if there is one lane.
  std::optional<std::uint64_t> allocated_bytes;
};

/// What the calls that have returned so far guarantee.
struct Promise {
  Position durable;
  bool exists = false;
  bool is_closed = false;
  std::uint64_t max_size_bytes = 0;
  /// What a finished backup holds at least.
  std::optional<Position> backup;
};

/// All that a workload has done. A boundary's number is never reused, even if a crash took it back.
struct History {
  explicit History(std::size_t lanes)
      : boundaries(lanes, {std::make_shared<Boundary>(Contents(), Position(lanes), std::nullopt)}),
        promises{Promise{.durable = Position(lanes), .backup = std::nullopt}} {}

  [[nodiscard]] std::size_t lanes() const { return boundaries.size(); }

  std::vector<std::vector<std::shared_ptr<const Boundary>>> boundaries;
  /// A trace's `acknowledged` is an index into these.
  std::vector<Promise> promises;
};

/// Where `heap` stands. Throws unless each lane equals its model at a boundary, no earlier than `floor`, and
/// those boundaries form a consistent cut.
Position locate(Heap& heap, const History& history, const Position& floor);

}  // namespace perdure::testing
