#pragma once

#include <perdure/hash_map.hpp>

#include <cstdint>
#include <string_view>

#include "server/cache/cache.hpp"
#include "server/counters.hpp"
#include "server/store.hpp"

namespace perdure::server {

/// The time of a request, by the wall clock and by `Recency`'s.
struct Moment {
  UnixTime time = never;
  std::uint32_t tick = 0;
};

/// The item in a live value.
inline Item item_of(std::string_view value, Use use, Moment now) {
  const ItemHeader header = ItemHeader::of(value);
  return {data_of(value),    header.cas(),      header.flags,
          header.lifetime(), use.was_fetched(), use.seconds_before(now.tick)};
}

/// At least what an item with this much key and data adds to the hash map, unless the map has to grow.
constexpr std::uint64_t room_for(std::uint64_t size_bytes) { return size_bytes + size_bytes / 4 + 64; }

/// A `Slot` over an entry of a cache's hash map.
class LockedItem final : public Slot {
 public:
  LockedItem(Cache& cache, Counters& counters, HashMap::Entry& entry, Moment now);

  [[nodiscard]] Presence presence() const override { return presence_; }
  [[nodiscard]] const Item* item() const override { return presence_ == Presence::live ? &item_ : nullptr; }
  bool store(const NewItem& item) override;
  void set_lifetime(Lifetime lifetime) override;
  void renew_cas() override;
  void bump() override { cache_.recency().set(entry_.key(), entry_.value(), {now_.tick, true}); }
  void erase() override;

  /// Call it before the key is unlocked.
  void finish();

  /// How much the items may have grown.
  [[nodiscard]] std::uint64_t growth_bytes() const { return growth_bytes_; }
  [[nodiscard]] bool has_found_heap_full() const { return has_found_heap_full_; }

 private:
  std::uint64_t take_cas();
  void rewrite_header(Tickets::Change change);
  void note(Tickets::Change change);
  void note_expiry(UnixTime expires_at);

  Cache& cache_;
  Counters& counters_;
  HashMap::Entry& entry_;
  Moment now_;
  std::uint64_t flushed_below_;
  Presence presence_ = Presence::absent;
  Item item_;
  std::uint64_t growth_bytes_ = 0;
  bool has_new_cas_ = false;
  bool has_found_heap_full_ = false;
};

}  // namespace perdure::server
