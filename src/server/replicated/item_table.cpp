#include "server/replicated/item_table.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "server/protocol/binary_packet.hpp"

namespace perdure::server::replicated {
namespace {

using protocol::BigEndian;
using protocol::load_big_endian;

constexpr std::string_view standings_root = "memcached.standings";
constexpr std::string_view queue_root = "memcached.queue";
constexpr std::string_view expiries_root = "memcached.expiries";
constexpr std::string_view tally_key = "tally";

/// Members must agree on it, so it is not the flag's default, which may change.
constexpr std::uint64_t first_limit_bytes = 64 * mib;
/// As memcached, which also moves an item no more often than this.
constexpr UnixTime longest_freshness_s = 60;
constexpr std::size_t keys_per_listing = 32;

/// A key of one of the ordered maps: a number that decides the order, and then what makes it unique.
class OrderedKey {
 public:
  template <class Number>
  OrderedKey(Number number, std::string_view rest) : size_(sizeof number + rest.size()) {
    std::ranges::copy(rest, std::ranges::copy(BigEndian(number).bytes(), bytes_.data()).out);
  }

  [[nodiscard]] std::string_view text() const { return {bytes_.data(), size_}; }

 private:
  std::size_t size_;
  std::array<char, word_bytes + max_key_bytes> bytes_;
};

/// The hash lets a listing's cursor be one number.
OrderedKey standing_key(std::string_view key) { return {checksum(bytes_of_text(key)), key}; }
OrderedKey expiry_key(const ItemHeader& header) {
  return {header.expires_at, BigEndian(header.cas()).bytes()};
}

struct FirstEntry {
  std::string order;
  std::string item_key;
};

std::optional<FirstEntry> first_of(const Map& map) {
  std::optional<FirstEntry> first;
  map.scan({}, [&](std::string_view order, std::string_view item_key) {
    first = {std::string(order), std::string(item_key)};
    return false;
  });
  return first;
}

CacheState load_state(const HashMap& states, std::string_view heap_path) {
  const std::optional<std::string> stored = states.get(state_key);
  return stored ? CacheState::decode(*stored, heap_path) : CacheState{};
}

[[noreturn]] void fail_out_of_step() {
  fail(ErrorCode::damaged,
       "the heap's items do not match their order of eviction. Wipe this member, and it will "
       "copy another's heap");
}

}  // namespace

ItemTable::ItemTable(Heap& heap, std::string_view heap_path, Counters& counters)
    : states_(heap.root<HashMap>(state_root)),
      state_(load_state(states_, heap_path)),
      items_(heap.root<HashMap>(items_root)),
      standings_(heap.root<Map>(standings_root)),
      queue_(heap.root<Map>(queue_root)),
      expiries_(heap.root<Map>(expiries_root)),
      counters_(counters) {
  const std::optional<std::string> stored = states_.get(tally_key);
  if (!stored) return;
  if (stored->size() != sizeof tally_) {
    fail_damaged(heap_path, format_text("the root '{}' does not hold a member's tally", state_root));
  }
  tally_ = load_unaligned<Tally>(stored->data());
}

void ItemTable::adopt() {
  for (Map* const map : {&standings_, &queue_, &expiries_}) {
    map->scan({}, [&](std::string_view key, std::string_view /*value*/) {
      map->erase(key);
      return true;
    });
  }
  // CAS values are unique, and tell the order in which the items were stored.
  tally_ = {.next_place = state_.cas_limit, .updates = tally_.updates};
  items_.for_each([&](std::string_view key, std::string_view value) {
    if (value.size() < sizeof(ItemHeader) || key.size() > max_key_bytes) {
      items_.erase(key);  // No client can have stored or read it.
      return true;
    }
    const Outline item = Outline::of(key, value);
    note_change(key, std::nullopt, item);
    enqueue(key, {.place = item.header.cas()});
    return true;
  });
  if (excess_bytes() != 0) state_.limit_bytes = align_up(tally_.charged_bytes, mib);
  save();
}

Outline ItemTable::outline(std::string_view key) const {
  Outline item;
  if (!items_.read(key, [&](std::string_view value) { item = Outline::of(key, value); })) fail_out_of_step();
  return item;
}

std::optional<Standing> ItemTable::find_standing(std::string_view key) const {
  const std::optional<std::string> stored = standings_.get(standing_key(key).text());
  if (!stored || stored->size() != sizeof(Standing)) return std::nullopt;
  return load_unaligned<Standing>(stored->data());
}

Standing ItemTable::standing(std::string_view key) const {
  const std::optional<Standing> found = find_standing(key);
  if (!found) fail_out_of_step();
  return *found;
}

bool ItemTable::is_fresh(const Standing& standing, UnixTime now) const {
  return standing.was_fetched != 0 && now < standing.used_at + longest_freshness_s &&
         tally_.next_place - standing.place < limit_bytes() / 4;
}

std::uint64_t ItemTable::list_some(std::uint64_t cursor, FunctionRef<void(std::string_view key)> look) const {
  std::size_t count = 0;
  std::uint64_t next = 0;
  standings_.scan(BigEndian(cursor).bytes(), [&](std::string_view hashed_key, std::string_view /*standing*/) {
    const auto hash = load_big_endian<std::uint64_t>(hashed_key, 0);
    if (count++ >= keys_per_listing && hash != cursor) {
      next = hash;
      return false;
    }
    cursor = hash;
    look(hashed_key.substr(sizeof hash));
    return true;
  });
  return next;
}

std::uint64_t ItemTable::limit_bytes() const {
  return state_.limit_bytes != 0 ? state_.limit_bytes : first_limit_bytes;
}

std::uint64_t ItemTable::excess_bytes(std::uint64_t more_bytes) const {
  const std::uint64_t wanted_bytes = tally_.charged_bytes + more_bytes;
  return wanted_bytes - std::min(wanted_bytes, limit_bytes());
}

Gauge ItemTable::gauge() const {
  return {tally_.updates, {items_.size(), tally_.charged_bytes, limit_bytes()}};
}

UnixTime ItemTable::next_death() const {
  const std::optional<FirstEntry> oldest = first_of(queue_);
  if (!oldest) return never;
  if (outline(oldest->item_key).header.cas() < state_.flushed_below) return long_ago;
  const std::optional<FirstEntry> soonest = first_of(expiries_);
  if (!soonest) return state_.flush_at;
  const auto expires_at = load_big_endian<UnixTime>(soonest->order, 0);
  return state_.flush_at == never ? expires_at : std::min(expires_at, state_.flush_at);
}

void ItemTable::digest(replica::Digest& contents) const {
  const auto adder = [&contents](std::string_view root) {
    return [&contents, root](std::string_view key, std::string_view value) {
      contents.add({root, key, value});
      return true;
    };
  };
  states_.for_each(adder(state_root));
  items_.for_each(adder(items_root));
  standings_.scan({}, adder(standings_root));
  queue_.scan({}, adder(queue_root));
  expiries_.scan({}, adder(expiries_root));
}

void ItemTable::begin_update(UnixTime now) {
  ++tally_.updates;
  if (state_.flush_at != never && state_.flush_at <= now) flush(now, now);
}

void ItemTable::end_update() { save(); }

/// The tally comes last, so that an adoption which a crash cuts short starts again.
void ItemTable::save() {
  tally_.cas_limit = state_.cas_limit;
  states_.put(state_key, text_of(state_));
  states_.put(tally_key, text_of(tally_));
}

void ItemTable::flush(UnixTime at, UnixTime now) {
  state_.flush_at = at <= now ? never : at;
  if (at <= now) state_.flushed_below = state_.cas_limit;
}

void ItemTable::note_change(std::string_view key, const std::optional<Outline>& before,
                            const std::optional<Outline>& after) {
  if (before) {
    tally_.charged_bytes -= before->charge_bytes;
    if (before->header.expires_at != never) expiries_.erase(expiry_key(before->header).text());
  }
  if (after) {
    tally_.charged_bytes += after->charge_bytes;
    if (after->header.expires_at != never) expiries_.put(expiry_key(after->header).text(), key);
  } else if (before) {
    queue_.erase(BigEndian(standing(key).place).bytes());
    standings_.erase(standing_key(key).text());
  }
}

void ItemTable::note_use(std::string_view key, std::uint64_t charge_bytes, UnixTime now, bool is_fetch) {
  if (const std::optional<Standing> former = find_standing(key))
    queue_.erase(BigEndian(former->place).bytes());
  enqueue(key, {tally_.next_place, now, is_fetch ? 1U : 0U});
  tally_.next_place += charge_bytes;
}

void ItemTable::enqueue(std::string_view key, const Standing& standing) {
  standings_.put(standing_key(key).text(), text_of(standing));
  queue_.put(BigEndian(standing.place).bytes(), key);
}

std::uint64_t ItemTable::remove_one(const Removal& removal) {
  std::optional<FirstEntry> victim = first_of(expiries_);
  if (!victim || load_big_endian<UnixTime>(victim->order, 0) > removal.now) victim = first_of(queue_);
  if (!victim) return 0;
  const std::string_view key = victim->item_key;
  const Outline item = outline(key);
  const Presence found = presence(item.header, removal.now);
  if (found == Presence::live && (!removal.evicts || key == removal.spared_key)) return 0;

  counters_.add(found == Presence::live ? Counter::evictions : removal.reclaims);
  if (found != Presence::flushed && standing(key).was_fetched == 0) {
    counters_.add(found == Presence::live ? Counter::evicted_unfetched : Counter::expired_unfetched);
  }
  items_.erase(key);
  note_change(key, item, std::nullopt);
  return item.charge_bytes;
}

}  // namespace perdure::server::replicated
