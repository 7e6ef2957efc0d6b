#include "server/cache/memory_limit.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace perdure::server {

std::uint64_t largest_limit_for(std::uint64_t max_size_bytes, std::uint64_t reserved_bytes) {
  return (max_size_bytes - std::min(max_size_bytes, 16 * mib + reserved_bytes)) / 4 * 3;
}

void require_room_for_an_item(std::uint64_t max_item_bytes, std::uint64_t limit_bytes) {
  if (max_item_bytes <= limit_bytes) return;
  fail(ErrorCode::invalid_argument, "the largest item (-I) of {} does not fit the memory limit (-m) of {}",
       format_size(max_item_bytes), format_size(limit_bytes));
}

std::uint64_t limit_at_start(const Settings& settings, std::uint64_t stored_limit_bytes,
                             std::uint64_t max_size_bytes, std::string_view heap_path,
                             std::uint64_t reserved_bytes) {
  const bool keeps_limit = settings.prefers_stored_limit && stored_limit_bytes != 0;
  const std::uint64_t limit_bytes = keeps_limit ? stored_limit_bytes : settings.memory_limit_bytes;
  if (limit_bytes > largest_limit_for(max_size_bytes, reserved_bytes)) {
    fail(ErrorCode::invalid_argument,
         "{}: a memory limit of {} is too much for a heap whose max_size is {}. Lower -m to {}, or pass "
         "--options max_size=SIZE",
         heap_path, format_size(limit_bytes), format_size(max_size_bytes),
         format_size(largest_limit_for(max_size_bytes, reserved_bytes)));
  }
  require_room_for_an_item(settings.max_item_bytes, limit_bytes);
  return limit_bytes;
}

bool is_worth_repacking(std::uint64_t heap_bytes, std::uint64_t used_bytes) {
  // What a heap takes beside its blocks, at best: its first chunk, and a slab of each size for a few threads.
  constexpr std::uint64_t base_heap_bytes = 8 * mib;
  return heap_bytes > used_bytes + used_bytes / 8 + base_heap_bytes;
}

}  // namespace perdure::server
