#include "server/cache/cache_store.hpp"

#include <algorithm>
#include <chrono>
#include <string>

namespace perdure::server {
namespace {

/// After the heap has turned a writer away, the others on this thread need not each wait to hear the same.
constexpr std::chrono::microseconds busy_spell{900};

}  // namespace

CacheStore::CacheStore(Cache& cache, Counters& counters)
    : cache_(cache), counters_(counters), tickets_(cache.tickets()), sweeper_(cache, counters) {
  read_clock();
}

Presence CacheStore::read(std::string_view key, Bump bump, FunctionRef<void(const Item&)> look) {
  Presence presence = Presence::absent;
  cache_.items().read(key, [&](std::string_view value) {
    const ItemHeader header = ItemHeader::of(value);
    presence = header.presence(now_.time, cache_.ledger().flushed_below());
    if (presence != Presence::live) return;
    if (tickets_ != nullptr) depend_on(tickets_->for_hit(key, header.cas()));
    const Use use = cache_.recency().get(key, value);
    look(item_of(value, use, now_));
    const Use fresh(now_.tick, true);
    if (bump == Bump::yes && use < fresh) cache_.recency().set(key, value, fresh);
  });
  if (tickets_ != nullptr && presence != Presence::live) depend_on(tickets_->for_miss(key));
  return presence;
}

std::uint64_t CacheStore::read_some(std::uint64_t cursor,
                                    FunctionRef<void(std::string_view key, const Item&)> look) {
  const std::uint64_t next =
      cache_.items().read_some(cursor, [&](std::string_view key, std::string_view value) {
        if (ItemHeader::of(value).presence(now_.time, cache_.ledger().flushed_below()) != Presence::live)
          return;
        look(key, item_of(value, cache_.recency().get(key, value), now_));
      });
  if (tickets_ != nullptr) depend_on(tickets_->for_all());
  return next;
}

void CacheStore::prefetch(std::span<const std::string_view> keys) {
  cache_.items().prefetch(
      keys, [&](std::string_view key, std::string_view value) { cache_.recency().prefetch(key, value); });
}

Admission CacheStore::admit() {
  if (section_) return Admission::granted;
  if (cache_.has_failed()) return Admission::refused;
  if (!cache_.has_cas_at_hand() || (busy_until_ && Clock::now() < *busy_until_)) return Admission::busy;
  busy_until_.reset();
  try {
    if (std::optional<Section> section = cache_.heap().try_write()) {
      if (debt_bytes_ != 0) pay_debt({});
      if (debt_bytes_ <= cache_.allowed_debt_bytes()) {
        section_.emplace(std::move(*section));
        return Admission::granted;
      }
    }
    busy_until_ = Clock::now() + busy_spell;
    return Admission::busy;
  } catch (const Error& error) {
    cache_.note_failure(error);
    return Admission::refused;
  }
}

void CacheStore::change(std::string_view key, std::size_t data_bytes, FunctionRef<void(Slot&)> edit) {
  if (!cache_.evicts() && data_bytes != 0) reclaim_for(key, data_bytes);
  std::uint64_t growth_bytes = 0;
  bool is_heap_full = false;
  cache_.items().update(key, [&](HashMap::Entry& entry) {
    LockedItem item(cache_, counters_, entry, now_);
    edit(item);
    item.finish();
    growth_bytes = item.growth_bytes();
    is_heap_full = item.has_found_heap_full();
  });
  cache_.ledger().save_if_changed();
  if (tickets_ != nullptr) depend_on(tickets_->for_update(key));
  if (growth_bytes == 0) return;
  // In batches, since all threads share the sum.
  untold_growth_bytes_ += growth_bytes;
  if (untold_growth_bytes_ >= 64 * kib) cache_.note_growth(std::exchange(untold_growth_bytes_, 0));
  if (!cache_.evicts()) return;
  if (is_heap_full && !cache_.is_loading()) sweeper_.make_room(growth_bytes, key, now_.time);
  // Evicting afterwards spares the items that a failed `add` or an overwrite in place would have cost.
  // The map's own growth is charged too, generously.
  debt_bytes_ += growth_bytes + 8 * kib;
  pay_debt(key);
}

/// What is over a limit that was lowered is no request's debt, and is left to the upkeep.
void CacheStore::pay_debt(std::string_view spared_key) {
  debt_bytes_ = std::min(debt_bytes_, cache_.excess_bytes());
  // A sweep would load the whole heap, on this thread and inside its section.
  if (debt_bytes_ == 0 || cache_.is_loading()) return;
  const std::uint64_t freed_bytes = sweeper_.make_room(debt_bytes_, spared_key, now_.time);
  debt_bytes_ -= std::min(debt_bytes_, freed_bytes);
  // Freeing nothing proves little, since another thread may have taken the same victims.
  if (freed_bytes == 0 && cache_.items().size() <= 1) debt_bytes_ = 0;
}

/// Without eviction, a full cache stays full, so a search that found nothing is not repeated at once.
void CacheStore::reclaim_for(std::string_view key, std::size_t data_bytes) {
  const Search search = {now_.tick, cache_.ledger().flushed_below()};
  if (search == fruitless_search_ || cache_.is_loading()) return;
  const std::uint64_t wanted_bytes = cache_.excess_bytes(room_for(key.size() + data_bytes));
  if (wanted_bytes != 0 && sweeper_.make_room(wanted_bytes, key, now_.time) == 0) fruitless_search_ = search;
}

void CacheStore::flush(UnixTime at) {
  if (tickets_ != nullptr) {
    tickets_->note_flush();
    depend_on(tickets_->for_all());
  }
  cache_.ledger().flush(at, now_.time);
}

bool CacheStore::set_limit(std::uint64_t limit_bytes) {
  if (!cache_.can_take_limit(limit_bytes)) return false;
  cache_.ledger().set_limit(limit_bytes);
  cache_.ledger().save_if_changed();
  if (tickets_ != nullptr) depend_on(tickets_->for_all());
  return true;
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
