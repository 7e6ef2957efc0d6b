#pragma once

// What a server stored in server.heap of format-1.tar.xz.

#include <array>
#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"
#include "server/store.hpp"

namespace perdure::sample {

inline constexpr server::UnixTime served_at = 1'700'000'000;
/// When its delayed flush is due.
inline constexpr server::UnixTime flush_due_at = served_at + 1000;
inline constexpr std::uint64_t memory_limit_bytes = 32 * mib;
inline constexpr std::uint64_t reserved_cas_values = 1000;

/// Stored first, and then flushed.
inline constexpr std::string_view flushed_key = "flushed";

struct SampleItem {
  std::string_view key;
  server::Item item;
};

inline constexpr std::array<SampleItem, 4> live_items = {{
    {"plain", {.data = "some\r\ndata", .cas = 2, .flags = 0xdead'beef, .lifetime = {}}},
    {"expiring", {.data = "", .cas = 3, .lifetime = {.expires_at = served_at + 100}}},
    {"stale", {.data = "s", .cas = 4, .lifetime = {.is_stale = true}}},
    {"won", {.data = "w", .cas = 5, .lifetime = {.is_won = true}}},
}};

}  // namespace perdure::sample
