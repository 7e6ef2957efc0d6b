#pragma once

// What a server keeps in its heap. docs/format.md describes it.

#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"
#include "server/store.hpp"

namespace perdure::server {

/// A `HashMap` from each key to an `ItemHeader` and then the item's data.
inline constexpr std::string_view items_root = "memcached.items";
/// A `HashMap` that holds one `CacheState`, under `state_key`.
inline constexpr std::string_view state_root = "memcached.state";
inline constexpr std::string_view state_key = "state";

template <class T>
std::string_view text_of(const T& stored) {
  return {reinterpret_cast<const char*>(bytes_of(stored).data()), sizeof stored};
}

struct ItemHeader {
  static constexpr std::uint64_t stale_bit = std::uint64_t{1} << 63;
  static constexpr std::uint64_t won_bit = std::uint64_t{1} << 62;

  std::uint64_t cas_and_marks;
  UnixTime expires_at;
  std::uint32_t flags;

  static ItemHeader make(std::uint64_t cas, std::uint32_t flags, Lifetime lifetime) {
    return {cas | (lifetime.is_stale ? stale_bit : 0) | (lifetime.is_won ? won_bit : 0), lifetime.expires_at,
            flags};
  }

  /// A value too short to be an item, which only another program can have stored, reads as expired.
  static ItemHeader of(std::string_view value) {
    if (value.size() < sizeof(ItemHeader)) return {0, long_ago, 0};
    return load_unaligned<ItemHeader>(value.data());
  }

  [[nodiscard]] std::uint64_t cas() const { return cas_and_marks & (won_bit - 1); }
  [[nodiscard]] Lifetime lifetime() const {
    return {expires_at, (cas_and_marks & stale_bit) != 0, (cas_and_marks & won_bit) != 0};
  }

  [[nodiscard]] Presence presence(UnixTime now, std::uint64_t flushed_below) const {
    if (cas() < flushed_below) return Presence::flushed;
    return expires_at != never && expires_at <= now ? Presence::expired : Presence::live;
  }
};
static_assert(sizeof(ItemHeader) == 16);

/// The data in the value of a live item.
inline std::string_view data_of(std::string_view value) { return value.substr(sizeof(ItemHeader)); }

struct CacheState {
  static constexpr std::uint32_t current_format = 1;

  std::uint32_t format = current_format;
  /// When a delayed `flush_all` is due.
  UnixTime flush_at = never;
  /// No CAS value from this one up has been handed out.
  std::uint64_t cas_limit = 1;
  /// Items with a lower CAS value were flushed.
  std::uint64_t flushed_below = 0;
  /// The last memory limit, so that a start without one evicts nothing. 0 if there was none.
  std::uint64_t limit_bytes = 0;

  /// As `flushed_below`, for a reader of the heap: a flush that is due counts as done.
  [[nodiscard]] std::uint64_t flushed_below_at(UnixTime now) const {
    return flush_at != never && flush_at <= now ? cas_limit : flushed_below;
  }

  /// Throws `Error`, naming `heap_path`, unless `stored` is a state that this release can read.
  static CacheState decode(std::string_view stored, std::string_view heap_path);
};
static_assert(sizeof(CacheState) == 32);

}  // namespace perdure::server
