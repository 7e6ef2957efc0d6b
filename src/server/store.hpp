#pragma once

// What the protocols need of a place that keeps items. It knows no command: memcached's rules for `add`,
// `cas` and the rest live in the protocols.

#include <perdure/detail/function_ref.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace perdure::server {

using detail::FunctionRef;

/// Seconds since 1970, by the wall clock.
using UnixTime = std::uint32_t;
inline constexpr UnixTime never = 0;
/// For an item that is to be expired from the start.
inline constexpr UnixTime long_ago = 1;

inline constexpr std::size_t max_key_bytes = 250;

/// The part of an item that can change while its data stays.
struct Lifetime {
  /// The item is gone from this second on.
  UnixTime expires_at = never;
  /// The meta protocol's marks: the item was invalidated; a client was told to recache it.
  bool is_stale = false;
  bool is_won = false;
};

/// A live item. `data` lasts until the callback that was given it returns, or changes it.
struct Item {
  std::string_view data;
  std::uint64_t cas = 0;
  std::uint32_t flags = 0;
  Lifetime lifetime;
  /// These two are as they were before this request, and are lost in a restart.
  bool was_fetched = false;
  std::uint32_t idle_seconds = 0;
};

enum class Presence { live, absent, expired, flushed };

/// Whether a read counts as a use of the item, which keeps it from eviction and sets `was_fetched`.
enum class Bump : bool { no, yes };

struct NewItem {
  /// The data is `head` and then `tail`. Either may lie in the item that is being replaced.
  std::string_view head{};
  std::string_view tail{};
  std::uint32_t flags = 0;
  Lifetime lifetime{};
};

/// One key, locked for a change.
class Slot {
 public:
  [[nodiscard]] virtual Presence presence() const = 0;
  /// Null unless the item is live. After `store`, it is the new item, even one that has expired.
  [[nodiscard]] virtual const Item* item() const = 0;

  /// Stores an item under a new CAS value. Returns false, and changes nothing, if there is no memory.
  [[nodiscard]] virtual bool store(const NewItem& item) = 0;

  // These need an item.

  /// Keeps the CAS value.
  virtual void set_lifetime(Lifetime lifetime) = 0;
  virtual void renew_cas() = 0;
  virtual void bump() = 0;
  virtual void erase() = 0;

 protected:
  ~Slot() = default;
};

enum class Admission {
  granted,
  busy,     ///< The disk is behind. Do nothing, and try the request again later.
  refused,  ///< The disk has failed. Answer with an error.
};

struct Usage {
  std::uint64_t items = 0;
  std::uint64_t bytes = 0;
  std::uint64_t limit_bytes = 0;
};

/// Takes one line of `stats`.
using StatSink = FunctionRef<void(std::string_view name, std::string_view value)>;

/// One thread's way to the items. Callbacks run under a lock, and call no `Store` member but `now`. Any
/// member throws `Error` if it reaches a damaged part of the heap.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// The time of the present request.
  [[nodiscard]] virtual UnixTime now() const = 0;

  /// Calls `look` if the item is live. Writes nothing, and works after the disk has failed.
  virtual Presence read(std::string_view key, Bump bump, FunctionRef<void(const Item&)> look) = 0;

  /// Visits the live items of a small part of the store. A sweep starts at cursor 0, and ends when 0 is
  /// returned.
  virtual std::uint64_t read_some(std::uint64_t cursor,
                                  FunctionRef<void(std::string_view key, const Item&)> look) = 0;

  /// A hint that these keys will soon be read or changed.
  virtual void prefetch(std::span<const std::string_view> keys) = 0;

  /// Comes before any effect of a request that may change something. A grant lasts until the protocol's
  /// step ends, and all the changes under it survive a crash together or not at all.
  [[nodiscard]] virtual Admission admit() = 0;
  /// After a refusal: why, in a few words on one line, without a path.
  [[nodiscard]] virtual std::string_view refusal_reason() const = 0;

  // These three need a grant.

  /// Makes room for `data_bytes` more, and calls `edit` once.
  virtual void change(std::string_view key, std::size_t data_bytes, FunctionRef<void(Slot&)> edit) = 0;
  /// At time `at`, or now if that has passed, drops all items stored until then. Replaces a pending flush.
  virtual void flush(UnixTime at) = 0;
  /// Returns false, and changes nothing, if the store cannot work with this limit.
  [[nodiscard]] virtual bool set_limit(std::uint64_t limit_bytes) = 0;

  [[nodiscard]] virtual Usage usage() const = 0;
  /// The lines of `stats` that memcached does not have, such as the durability lag.
  virtual void report(StatSink sink) = 0;
};

}  // namespace perdure::server
