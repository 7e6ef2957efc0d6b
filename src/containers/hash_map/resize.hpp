#pragma once

// Growing and shrinking, one segment at a time. Callers are in a section, and hold the segment's lock.

#include "containers/hash_map/table.hpp"

namespace perdure::hash_map {

/// At 80% full, a search for an absent key probes about 13 slots.
inline constexpr std::uint32_t split_at_keys = Segment::slot_count * 4 / 5;
/// A segment that cannot split takes keys up to here. Probing needs an empty slot to end at.
inline constexpr std::uint32_t max_keys = Segment::slot_count - 8;
inline constexpr std::uint32_t merge_at_keys = Segment::slot_count / 8;

/// Gives a new header its directory and its one segment. Needs no lock.
void initialise(const Table& table);

/// Moves half of the segment's range to a new one. False, with no key moved, if the heap has no room.
bool try_split(const Table& table, Segment& segment);

/// Takes over the segment's buddy, for as long as both are sparse and the buddy is not in use.
void merge_while_sparse(const Table& table, Segment& segment) noexcept;

}  // namespace perdure::hash_map
