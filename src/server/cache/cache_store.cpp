#include "server/cache/cache_store.hpp"

#include <algorithm>
#include <chrono>
#include <new>
#include <string>

namespace perdure::server {
namespace {

/// At least what an item with this much key and data adds to the hash map, unless the map has to grow.
std::uint64_t room_for(std::uint64_t size_bytes) { return size_bytes + size_bytes / 4 + 64; }

}  // namespace

class CacheStore::LockedItem final : public Slot {
 public:
  LockedItem(CacheStore& store, HashMap::Entry& entry)
      : store_(store), cache_(store.cache_), entry_(entry), flushed_below_(cache_.ledger().flushed_below()) {
    if (!entry.has_value()) return;
    presence_ = ItemHeader::of(entry.value()).presence(store.now_, flushed_below_);
    if (presence_ != Presence::live) return;
    item_ = store.item_of(entry.value(), cache_.recency().get(entry.key(), entry.value()));
  }

  [[nodiscard]] Presence presence() const override { return presence_; }
  [[nodiscard]] const Item* item() const override { return presence_ == Presence::live ? &item_ : nullptr; }

  bool store(const NewItem& item) override {
    const std::uint64_t value_bytes = sizeof(ItemHeader) + item.head.size() + item.tail.size();
    const std::uint64_t added_bytes = value_bytes - std::min(value_bytes, entry_.value().size());
    if (added_bytes != 0) {
      wanted_bytes_ = room_for(entry_.key().size() + value_bytes);
      if (!cache_.evicts() && cache_.excess_bytes(added_bytes + entry_.key().size()) != 0) return false;
    }
    const ItemHeader header = ItemHeader::make(take_cas(), item.flags, item.lifetime);
    try {
      entry_.assign({text_of(header), item.head, item.tail});
    } catch (const std::bad_alloc&) {
      has_found_heap_full_ = true;
      return false;
    }
    note_change(item.lifetime);
    cache_.recency().set(entry_.key(), entry_.value(), {store_.tick_, false});
    if (presence_ == Presence::expired || presence_ == Presence::flushed)
      store_.counters_.add(Counter::reclaimed);
    store_.counters_.add(Counter::total_items);
    presence_ = Presence::live;
    item_ = {data_of(entry_.value()), header.cas(), item.flags, item.lifetime};
    return true;
  }

  void set_lifetime(Lifetime lifetime) override {
    item_.lifetime = lifetime;
    rewrite_header();
  }

  void renew_cas() override {
    item_.cas = take_cas();
    rewrite_header();
  }

  void bump() override { cache_.recency().set(entry_.key(), entry_.value(), {store_.tick_, true}); }

  void erase() override {
    note_change({});
    entry_.erase();
    presence_ = Presence::absent;
  }

  /// Before the key is unlocked.
  void finish() {
    // A change that overlaps a flush comes first, or data from before the flush could outlive it.
    if (has_new_cas_ && cache_.ledger().flushed_below() != flushed_below_) erase();
    if (presence_ != Presence::live) entry_.erase();
  }

  /// How much the items may have grown.
  [[nodiscard]] std::uint64_t wanted_bytes() const { return wanted_bytes_; }
  [[nodiscard]] bool has_found_heap_full() const { return has_found_heap_full_; }

 private:
  std::uint64_t take_cas() {
    has_new_cas_ = true;
    return cache_.ledger().take_cas();
  }

  void rewrite_header() {
    const ItemHeader header = ItemHeader::make(item_.cas, item_.flags, item_.lifetime);
    if (entry_.value().starts_with(text_of(header))) return;
    entry_.overwrite(0, text_of(header));
    note_change(item_.lifetime);
  }

  void note_change(Lifetime lifetime) {
    if (store_.tickets_ != nullptr) store_.tickets_->note_change(entry_.key());
    cache_.note_expiry(lifetime.expires_at);
  }

  CacheStore& store_;
  Cache& cache_;
  HashMap::Entry& entry_;
  std::uint64_t flushed_below_;
  Presence presence_ = Presence::absent;
  Item item_;
  std::uint64_t wanted_bytes_ = 0;
  bool has_new_cas_ = false;
  bool has_found_heap_full_ = false;
};

CacheStore::CacheStore(Cache& cache, Counters& counters)
    : cache_(cache), counters_(counters), tickets_(cache.tickets()), sweeper_(cache, counters) {
  read_clock();
}

Item CacheStore::item_of(std::string_view value, Use use) const {
  const ItemHeader header = ItemHeader::of(value);
  return {data_of(value),    header.cas(),      header.flags,
          header.lifetime(), use.was_fetched(), use.seconds_before(tick_)};
}

void CacheStore::depend_on(std::string_view key) {
  if (tickets_ != nullptr) ticket_ = std::max(ticket_, tickets_->for_key(key));
}

Presence CacheStore::read(std::string_view key, Bump bump, FunctionRef<void(const Item&)> look) {
  Presence presence = Presence::absent;
  cache_.items().read(key, [&](std::string_view value) {
    presence = ItemHeader::of(value).presence(now_, cache_.ledger().flushed_below());
    if (presence != Presence::live) return;
    const Use use = cache_.recency().get(key, value);
    look(item_of(value, use));
    if (const Use fresh(tick_, true); bump == Bump::yes && use < fresh)
      cache_.recency().set(key, value, fresh);
  });
  depend_on(key);
  return presence;
}

std::uint64_t CacheStore::read_some(std::uint64_t cursor,
                                    FunctionRef<void(std::string_view key, const Item&)> look) {
  const std::uint64_t next =
      cache_.items().read_some(cursor, [&](std::string_view key, std::string_view value) {
        if (ItemHeader::of(value).presence(now_, cache_.ledger().flushed_below()) != Presence::live) return;
        look(key, item_of(value, cache_.recency().get(key, value)));
      });
  if (tickets_ != nullptr) ticket_ = tickets_->for_all();
  return next;
}

Admission CacheStore::admit() {
  if (section_) return Admission::granted;
  if (cache_.has_failed()) return Admission::refused;
  if (!cache_.has_cas_at_hand()) return Admission::busy;
  try {
    std::optional<Section> section = cache_.heap().try_write();
    if (!section) return Admission::busy;
    section_.emplace(std::move(*section));
    return Admission::granted;
  } catch (const Error& error) {
    cache_.note_failure(error);
    return Admission::refused;
  }
}

void CacheStore::change(std::string_view key, std::size_t data_bytes, FunctionRef<void(Slot&)> edit) {
  if (!cache_.evicts()) sweeper_.make_room(cache_.excess_bytes(room_for(key.size() + data_bytes)), key, now_);
  std::uint64_t wanted_bytes = 0;
  bool is_heap_full = false;
  cache_.items().update(key, [&](HashMap::Entry& entry) {
    LockedItem item(*this, entry);
    edit(item);
    item.finish();
    wanted_bytes = item.wanted_bytes();
    is_heap_full = item.has_found_heap_full();
  });
  cache_.ledger().save_if_changed();
  depend_on(key);
  if (wanted_bytes == 0) return;
  // In batches, since all threads share the sum.
  untold_growth_bytes_ += wanted_bytes;
  if (untold_growth_bytes_ >= 64 * kib) cache_.note_growth(std::exchange(untold_growth_bytes_, 0));
  if (!cache_.evicts()) return;
  // Evicting afterwards spares the items that a failed `add` or an overwrite in place would have cost. A
  // request pays only for its own growth: what is over a limit that was lowered is left to the upkeep.
  sweeper_.make_room(
      is_heap_full ? wanted_bytes : std::min(cache_.excess_bytes(), 64 * kib + 2 * wanted_bytes), key, now_);
}

void CacheStore::flush(UnixTime at) {
  if (tickets_ != nullptr) {
    tickets_->note_change_to_all();
    ticket_ = tickets_->for_all();
  }
  cache_.ledger().flush(at, now_);
}

Usage CacheStore::usage() const {
  const std::uint64_t items = cache_.items().size();
  return {items, items == 0 ? 0 : cache_.items().memory_bytes(), cache_.ledger().limit_bytes()};
}

void CacheStore::report(StatSink sink) {
  const auto number = [&](std::string_view name, std::uint64_t value) { sink(name, std::to_string(value)); };
  const auto time = [&](std::string_view name, std::chrono::nanoseconds value) {
    number(name, static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::microseconds>(value).count()));
  };
  const Stats stats = cache_.heap().stats();
  sink("perdure_durability", tickets_ != nullptr ? "sync" : "epoch");
  time("perdure_lag_us", stats.lag);
  number("perdure_disk_failed", cache_.has_failed() ? 1 : 0);
  number("perdure_durable_epoch", stats.durable_epoch);
  number("perdure_heap_bytes", stats.heap_bytes);
  number("perdure_log_bytes", stats.log_bytes);
  number("perdure_log_written_bytes", stats.log_written_bytes);
  number("perdure_image_written_bytes", stats.image_written_bytes);
  number("perdure_checkpoints", stats.checkpoints);
  number("perdure_folds", stats.folds);
  time("perdure_pause_p99_us", stats.pause_p99);
  number("perdure_closed_cleanly", stats.was_closed_cleanly ? 1 : 0);
}

}  // namespace perdure::server
