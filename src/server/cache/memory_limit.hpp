#pragma once

// How the memory limit relates to the other settings, and to the heap.

#include <cstdint>
#include <string_view>

#include "server/settings.hpp"

namespace perdure::server {

/// Leaves room for slabs that are partly filled, or a heap could be full before the cache evicts.
std::uint64_t largest_limit_for(std::uint64_t max_size_bytes, std::uint64_t reserved_bytes = 0);

/// Throws `Error` if these two settings clash.
void require_room_for_an_item(std::uint64_t max_item_bytes, std::uint64_t limit_bytes);

/// The limit that `settings` ask for, given the heap's last one or 0. Throws `Error` if it cannot work.
std::uint64_t limit_at_start(const Settings& settings, std::uint64_t stored_limit_bytes,
                             std::uint64_t max_size_bytes, std::string_view heap_path,
                             std::uint64_t reserved_bytes = 0);

/// Whether a heap is so much larger than what it is used for that its slabs must be sparse.
bool is_worth_repacking(std::uint64_t heap_bytes, std::uint64_t used_bytes);

}  // namespace perdure::server
