#pragma once

// memcached's rules for items, which its three protocols share. These also keep the counters. All that can
// change an item need the store's grant.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "server/protocol/session.hpp"

namespace perdure::server::protocol {

/// Zero is never, up to 30 days counts from now, more is a Unix time, and less than zero has passed.
inline UnixTime expiry_of(const Store& store, std::int64_t exptime) {
  constexpr std::int64_t max_relative_seconds = std::int64_t{30} * 24 * 60 * 60;
  if (exptime == 0) return never;
  if (exptime < 0) return long_ago;
  return static_cast<UnixTime>(exptime > max_relative_seconds ? exptime : store.now() + exptime);
}

/// What memcached would take for the item, which is what `-I` limits: a header, the CAS value, the key and
/// its terminator, the flags unless they are zero, and the data with a line end.
constexpr std::uint64_t nominal_size(std::size_t key_bytes, std::uint64_t data_bytes, std::uint32_t flags) {
  return 48 + 8 + key_bytes + 1 + (flags == 0 ? 0 : 4) + data_bytes + 2;
}

enum class Outcome { done, not_stored, exists, not_found, non_numeric, no_memory };

void count_get(Counters& counters, Presence presence);
void count_touch(Counters& counters, Presence presence);

/// These call `look` and return true if the item is live. Only the second needs a grant.
bool get_item(Context& context, std::string_view key, FunctionRef<void(const Item&)> look);
bool touch_item(Context& context, std::string_view key, UnixTime expires_at,
                FunctionRef<void(const Item&)> look);

enum class StoreMode { set, add, replace, append, prepend, cas };

struct Storage {
  StoreMode mode = StoreMode::set;
  std::string_view key{};
  std::uint32_t flags = 0;
  UnixTime expires_at = never;
  /// What the item's CAS value must be in `cas` mode, and in an append or prepend unless this is zero.
  std::uint64_t cas = 0;
  /// In `cas` mode, an outdated CAS value stores the item too, but marked stale.
  bool accepts_outdated = false;
  /// If the data cannot be stored, the old item goes too, so that nobody reads what was meant to be replaced.
  bool drops_on_failure = false;
};

struct Stored {
  Outcome outcome = Outcome::done;
  std::uint64_t cas = 0;
};

/// Comes before `store_item`, and before the data need have arrived. Returns true if the storage has failed.
[[nodiscard]] bool reject_if_too_large(Context& context, const Storage& storage, std::uint64_t data_bytes);
Stored store_item(Context& context, const Storage& storage, std::string_view data);

struct Deletion {
  std::string_view key{};
  std::optional<std::uint64_t> cas{};
  /// Keeps the item, marked stale, under a new CAS value and perhaps a new expiry.
  bool only_invalidates = false;
  std::optional<UnixTime> expires_at{};
};

Outcome delete_item(Context& context, const Deletion& deletion);

struct Arithmetic {
  std::string_view key{};
  bool increments = true;
  std::uint64_t delta = 1;
  /// What the item's CAS value must be, unless this is zero.
  std::uint64_t cas = 0;
  /// A new expiry for an item that exists.
  std::optional<UnixTime> expires_at{};
  /// The value to give a missing item, and its expiry.
  std::optional<std::uint64_t> initial{};
  UnixTime initial_expires_at = never;
};

struct Calculated {
  Outcome outcome = Outcome::done;
  std::uint64_t value = 0;
  std::uint64_t cas = 0;
  bool is_new = false;
  UnixTime former_expires_at = never;
};

Calculated calculate(Context& context, const Arithmetic& arithmetic);

/// `delay` is read as an expiry, but zero is now.
void flush_items(Context& context, std::int64_t delay);

}  // namespace perdure::server::protocol
