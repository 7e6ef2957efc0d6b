#include "server/cache/locked_item.hpp"

#include <algorithm>
#include <new>

namespace perdure::server {

LockedItem::LockedItem(Cache& cache, Counters& counters, HashMap::Entry& entry, Moment now)
    : cache_(cache),
      counters_(counters),
      entry_(entry),
      now_(now),
      flushed_below_(cache.ledger().flushed_below()) {
  if (!entry.has_value()) return;
  presence_ = ItemHeader::of(entry.value()).presence(now.time, flushed_below_);
  if (presence_ != Presence::live) return;
  item_ = item_of(entry.value(), cache.recency().get(entry.key(), entry.value()), now);
}

bool LockedItem::store(const NewItem& item) {
  const std::uint64_t value_bytes = sizeof(ItemHeader) + item.head.size() + item.tail.size();
  const std::uint64_t added_bytes = value_bytes - std::min(value_bytes, entry_.value().size());
  if (added_bytes != 0) {
    growth_bytes_ = room_for(entry_.key().size() + value_bytes);
    if (!cache_.evicts() && cache_.excess_bytes(added_bytes + entry_.key().size()) != 0) return false;
  }
  const ItemHeader header = ItemHeader::make(take_cas(), item.flags, item.lifetime);
  try {
    entry_.assign({text_of(header), item.head, item.tail});
  } catch (const std::bad_alloc&) {
    has_found_heap_full_ = true;
    return false;
  }
  note(Tickets::Change::new_cas);
  note_expiry(item.lifetime.expires_at);
  cache_.recency().set(entry_.key(), entry_.value(), {now_.tick, false});
  if (presence_ == Presence::expired || presence_ == Presence::flushed) counters_.add(Counter::reclaimed);
  counters_.add(Counter::total_items);
  presence_ = Presence::live;
  item_ = {data_of(entry_.value()), header.cas(), item.flags, item.lifetime};
  return true;
}

void LockedItem::set_lifetime(Lifetime lifetime) {
  item_.lifetime = lifetime;
  rewrite_header(Tickets::Change::new_lifetime);
}

void LockedItem::renew_cas() {
  item_.cas = take_cas();
  rewrite_header(Tickets::Change::new_cas);
}

void LockedItem::erase() {
  note(Tickets::Change::removal);
  entry_.erase();
  presence_ = Presence::absent;
}

void LockedItem::finish() {
  // A change that overlaps a flush comes first, or data from before the flush could outlive it.
  if (has_new_cas_ && cache_.ledger().flushed_below() != flushed_below_) erase();
  if (presence_ != Presence::live) entry_.erase();
}

std::uint64_t LockedItem::take_cas() {
  has_new_cas_ = true;
  return cache_.ledger().take_cas();
}

void LockedItem::rewrite_header(Tickets::Change change) {
  const ItemHeader header = ItemHeader::make(item_.cas, item_.flags, item_.lifetime);
  if (entry_.value().starts_with(text_of(header))) return;
  entry_.overwrite(0, text_of(header));
  note(change);
  note_expiry(item_.lifetime.expires_at);
}

void LockedItem::note(Tickets::Change change) {
  if (Tickets* const tickets = cache_.tickets()) tickets->note(entry_.key(), change);
}

void LockedItem::note_expiry(UnixTime expires_at) {
  if (expires_at == never) return;
  cache_.note_expiry(expires_at);
  if (presence_ == Presence::live) note(Tickets::Change::removal);
}

}  // namespace perdure::server
