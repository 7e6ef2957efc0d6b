#include "server/protocol/items.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "server/protocol/line.hpp"
#include "server/protocol/numbers.hpp"

namespace perdure::server::protocol {
namespace {

constexpr std::size_t max_number_bytes = 20;
/// memcached takes no larger item for a number, however it starts.
constexpr std::size_t max_number_item_bytes = 512 * kib;

void count_lapse(Counters& counters, Presence presence) {
  if (presence == Presence::expired) counters.add(Counter::get_expired);
  if (presence == Presence::flushed) counters.add(Counter::get_flushed);
}

bool fits(const Context& context, std::string_view key, std::uint64_t data_bytes, std::uint32_t flags) {
  return nominal_size(key.size(), data_bytes, flags) <= context.host.settings().max_item_bytes;
}

Outcome plan_swap(Counters& counters, const Storage& storage, const Item* old, NewItem& item) {
  if (old == nullptr) {
    counters.add(Counter::cas_misses);
    return Outcome::not_found;
  }
  if (storage.accepts_outdated && storage.cas != 0 && storage.cas < old->cas) {
    item.lifetime = old->lifetime;
    item.lifetime.is_stale = true;
  } else if (storage.cas != old->cas) {
    counters.add(Counter::cas_badval);
    return Outcome::exists;
  }
  counters.add(Counter::cas_hits);
  return Outcome::done;
}

Outcome plan_join(const Context& context, const Storage& storage, const Item* old, NewItem& item) {
  if (old == nullptr) return Outcome::not_stored;
  if (storage.cas != 0 && storage.cas != old->cas) return Outcome::exists;
  if (!fits(context, storage.key, old->data.size() + item.head.size(), old->flags))
    return Outcome::not_stored;
  item.tail = old->data;
  if (storage.mode == StoreMode::append) std::swap(item.head, item.tail);
  item.flags = old->flags;
  item.lifetime = {.expires_at = old->lifetime.expires_at};
  return Outcome::done;
}

/// Decides whether to store `item`, and completes it from the old one.
Outcome plan_storage(Context& context, const Storage& storage, Slot& slot, NewItem& item) {
  if (storage.mode == StoreMode::set) return Outcome::done;
  const Item* const old = slot.item();
  switch (storage.mode) {
    case StoreMode::add:
      if (old == nullptr) return Outcome::done;
      // This counts as a use, but must not pass for a first fetch.
      if (old->was_fetched) slot.bump();
      return Outcome::not_stored;
    case StoreMode::replace:
      return old == nullptr ? Outcome::not_stored : Outcome::done;
    case StoreMode::cas:
      return plan_swap(context.counters, storage, old, item);
    default:
      return plan_join(context, storage, old, item);
  }
}

Calculated create_number(const Arithmetic& arithmetic, Slot& slot) {
  Line digits;
  digits << *arithmetic.initial;
  if (!slot.store({.head = digits.text(), .lifetime = {.expires_at = arithmetic.initial_expires_at}})) {
    return {.outcome = Outcome::no_memory, .is_new = true};
  }
  return {.value = *arithmetic.initial, .cas = slot.item()->cas, .is_new = true};
}

Calculated change_number(const Arithmetic& arithmetic, Slot& slot) {
  const Item old = *slot.item();
  if (old.data.empty() ||
      nominal_size(arithmetic.key.size(), old.data.size(), old.flags) > max_number_item_bytes) {
    return {.outcome = Outcome::non_numeric};
  }
  if (arithmetic.cas != 0 && arithmetic.cas != old.cas) return {.outcome = Outcome::exists};
  const std::optional<std::uint64_t> number = parse_uint64(old.data);
  if (!number) return {.outcome = Outcome::non_numeric};

  const std::uint64_t value =
      arithmetic.increments ? *number + arithmetic.delta : *number - std::min(*number, arithmetic.delta);
  Line digits;
  digits << value;
  // memcached overwrites a number that does not grow. Clients can see that: the item keeps its length and
  // its marks.
  const bool is_in_place = digits.text().size() <= old.data.size();
  const std::string padding(is_in_place ? old.data.size() - digits.text().size() : 0, ' ');
  Lifetime lifetime = is_in_place ? old.lifetime : Lifetime{};
  lifetime.expires_at = arithmetic.expires_at.value_or(old.lifetime.expires_at);
  if (!slot.store({.head = digits.text(), .tail = padding, .flags = old.flags, .lifetime = lifetime})) {
    return {.outcome = Outcome::no_memory};
  }
  if (is_in_place && old.was_fetched) slot.bump();
  return {.value = value, .cas = slot.item()->cas, .former_expires_at = old.lifetime.expires_at};
}

}  // namespace

void count_get(Counters& counters, Presence presence) {
  counters.add(Counter::cmd_get);
  counters.add(presence == Presence::live ? Counter::get_hits : Counter::get_misses);
  count_lapse(counters, presence);
}

void count_touch(Counters& counters, Presence presence) {
  counters.add(Counter::cmd_touch);
  counters.add(presence == Presence::live ? Counter::touch_hits : Counter::touch_misses);
  count_lapse(counters, presence);
}

bool get_item(Context& context, std::string_view key, FunctionRef<void(const Item&)> look) {
  const Presence presence = context.store.read(key, Bump::yes, look);
  count_get(context.counters, presence);
  return presence == Presence::live;
}

bool touch_item(Context& context, std::string_view key, UnixTime expires_at,
                FunctionRef<void(const Item&)> look) {
  Presence presence = Presence::absent;
  context.store.change(key, 0, [&](Slot& slot) {
    presence = slot.presence();
    if (presence != Presence::live) return;
    look(*slot.item());
    Lifetime lifetime = slot.item()->lifetime;
    slot.bump();
    if (std::exchange(lifetime.expires_at, expires_at) != expires_at) slot.set_lifetime(lifetime);
  });
  count_touch(context.counters, presence);
  return presence == Presence::live;
}

bool reject_if_too_large(Context& context, const Storage& storage, std::uint64_t data_bytes) {
  if (fits(context, storage.key, data_bytes, storage.flags)) return false;
  context.counters.add(Counter::store_too_large);
  if (storage.drops_on_failure) {
    context.store.change(storage.key, 0, [](Slot& slot) {
      if (slot.item() != nullptr) slot.erase();
    });
  }
  return true;
}

Stored store_item(Context& context, const Storage& storage, std::string_view data) {
  Stored stored;
  context.store.change(storage.key, data.size(), [&](Slot& slot) {
    NewItem item{.head = data, .flags = storage.flags, .lifetime = {.expires_at = storage.expires_at}};
    stored.outcome = plan_storage(context, storage, slot, item);
    if (stored.outcome != Outcome::done) return;
    if (slot.store(item)) {
      stored.cas = slot.item()->cas;
      return;
    }
    stored.outcome = Outcome::no_memory;
    if (storage.drops_on_failure && slot.item() != nullptr) slot.erase();
  });
  context.counters.add(stored.outcome == Outcome::no_memory ? Counter::store_no_memory : Counter::cmd_set);
  return stored;
}

Outcome delete_item(Context& context, const Deletion& deletion) {
  Outcome outcome = Outcome::done;
  context.store.change(deletion.key, 0, [&](Slot& slot) {
    const Item* const item = slot.item();
    if (item == nullptr) {
      outcome = Outcome::not_found;
    } else if (deletion.cas && *deletion.cas != item->cas) {
      outcome = Outcome::exists;
    } else if (deletion.only_invalidates) {
      const UnixTime expires_at = deletion.expires_at.value_or(item->lifetime.expires_at);
      slot.renew_cas();
      slot.set_lifetime({.expires_at = expires_at, .is_stale = true});
    } else {
      slot.erase();
      context.counters.add(Counter::delete_hits);
    }
  });
  if (outcome != Outcome::done) context.counters.add(Counter::delete_misses);
  return outcome;
}

Calculated calculate(Context& context, const Arithmetic& arithmetic) {
  Calculated result{.outcome = Outcome::not_found};
  context.store.change(arithmetic.key, max_number_bytes, [&](Slot& slot) {
    if (slot.item() != nullptr) {
      result = change_number(arithmetic, slot);
    } else if (arithmetic.initial) {
      result = create_number(arithmetic, slot);
    }
  });
  if (result.outcome == Outcome::not_found) {
    context.counters.add(arithmetic.increments ? Counter::incr_misses : Counter::decr_misses);
  } else if (result.outcome == Outcome::done && !result.is_new) {
    context.counters.add(arithmetic.increments ? Counter::incr_hits : Counter::decr_hits);
  }
  return result;
}

void flush_items(Context& context, std::int64_t delay) {
  context.counters.add(Counter::cmd_flush);
  context.store.flush(delay > 0 ? expiry_of(context.store, delay) : context.store.now());
}

}  // namespace perdure::server::protocol
