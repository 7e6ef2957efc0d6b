#pragma once

// The items in a member's heap. They are stored as a local server's are, and beside them are three ordered
// maps that decide what goes next. docs/format.md describes them.
//
// Invariants, between updates:
//  1. Each item has one standing and one place in the queue, and one entry among the expiries if it has one.
//  2. Nothing that is stored or returned depends on an address, the allocator, or the order of a `HashMap`.
//  3. Only a live item moves to the back of the queue. So flushed items are all at its front.
//  4. The maps match the items if `Tally::cas_limit` is the state's. A local server raises that when it
//  starts.

#include <perdure/hash_map.hpp>
#include <perdure/heap.hpp>
#include <perdure/map.hpp>
#include <perdure/replica/service.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

#include "server/cache/stored_item.hpp"
#include "server/counters.hpp"
#include "server/replicated/messages.hpp"

namespace perdure::server::replicated {

/// What an item counts for against the limit: up to four copies of its key, its data, and the maps' share.
constexpr std::uint64_t charge_for(std::uint64_t key_bytes, std::uint64_t data_bytes) {
  return 4 * key_bytes + data_bytes + 160;
}

/// What the maps know of an item without its data.
struct Outline {
  ItemHeader header{};
  std::uint64_t charge_bytes = 0;

  static Outline of(std::string_view key, std::string_view value) {
    return {ItemHeader::of(value), charge_for(key.size(), data_of(value).size())};
  }
};

/// How an item has been used, as far as the log has heard.
struct Standing {
  /// In the queue. Places rise by each item's charge, so a difference tells how much was used in between.
  std::uint64_t place = 0;
  UnixTime used_at = never;
  std::uint32_t was_fetched = 0;
};

/// Any number of threads may call the const members, while none calls another.
class ItemTable {
 public:
  /// Finds or creates the roots. `counters` get the evictions and their like.
  ItemTable(Heap& heap, std::string_view heap_path, Counters& counters);

  /// Whether a local server was the last to use the items. Then `adopt` must come before any other change.
  [[nodiscard]] bool needs_adoption() const { return tally_.cas_limit != state_.cas_limit; }
  /// Builds the maps anew, and raises the limit if the items need that.
  void adopt();

  [[nodiscard]] HashMap& items() const { return items_; }
  [[nodiscard]] Counters& counters() const { return counters_; }
  [[nodiscard]] Presence presence(const ItemHeader& header, UnixTime now) const {
    return header.presence(now, state_.flushed_below_at(now));
  }
  /// Of a stored item.
  [[nodiscard]] Standing standing(std::string_view key) const;
  /// Whether another use is not worth recording, since the item is far from eviction and was fetched lately.
  [[nodiscard]] bool is_fresh(const Standing& standing, UnixTime now) const;
  /// As `Store::read_some`, for dead items too. A cursor means the same on all members.
  std::uint64_t list_some(std::uint64_t cursor, FunctionRef<void(std::string_view key)> look) const;

  /// 0 if none was ever set.
  [[nodiscard]] std::uint64_t stored_limit_bytes() const { return state_.limit_bytes; }
  [[nodiscard]] std::uint64_t limit_bytes() const;
  /// How far the items are over the limit, or would be with `more_bytes`.
  [[nodiscard]] std::uint64_t excess_bytes(std::uint64_t more_bytes = 0) const;
  [[nodiscard]] Gauge gauge() const;
  /// When there will be a dead item to remove. `never` if there is none in sight.
  [[nodiscard]] UnixTime next_death() const;
  void digest(replica::Digest& contents) const;

  // All other changes come between these two.
  void begin_update(UnixTime now);
  void end_update();

  std::uint64_t take_cas() { return state_.cas_limit++; }
  void flush(UnixTime at, UnixTime now);
  void set_limit(std::uint64_t limit_bytes) { state_.limit_bytes = limit_bytes; }

  /// Follows each change to `items()`. A new item then needs `note_use`.
  void note_change(std::string_view key, const std::optional<Outline>& before,
                   const std::optional<Outline>& after);
  /// Moves the item to the back of the queue.
  void note_use(std::string_view key, std::uint64_t charge_bytes, UnixTime now, bool is_fetch);

  struct Removal {
    UnixTime now = never;
    bool evicts = false;
    /// It is not evicted.
    std::string_view spared_key{};
    /// What a dead item counts as.
    Counter reclaims = Counter::reclaimed;
  };
  /// Removes a dead item, or else the least recently used. Returns its charge, or 0 if there was none.
  std::uint64_t remove_one(const Removal& removal);

 private:
  struct Tally {
    std::uint64_t cas_limit = 1;
    std::uint64_t next_place = 1;
    std::uint64_t charged_bytes = 0;
    std::uint64_t updates = 0;
  };

  [[nodiscard]] Outline outline(std::string_view key) const;
  [[nodiscard]] std::optional<Standing> find_standing(std::string_view key) const;
  void enqueue(std::string_view key, const Standing& standing);
  void save();

  HashMap& states_;
  CacheState state_;
  Tally tally_;
  HashMap& items_;
  Map& standings_;
  Map& queue_;
  Map& expiries_;
  Counters& counters_;
};

}  // namespace perdure::server::replicated
