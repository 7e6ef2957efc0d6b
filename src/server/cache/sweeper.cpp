#include "server/cache/sweeper.hpp"

#include <algorithm>
#include <utility>

namespace perdure::server {
namespace {

/// One visit evicts this share of a part. Less would be closer to LRU, and cost more visits. It is a share
/// and not an amount, or the smaller parts would drain down to their most recent items.
constexpr std::size_t keys_per_victim = 16;
/// For a cache of a few parts, where one visit would otherwise free too much of the whole.
constexpr std::size_t keys_per_victim_among_few = 64;
constexpr std::uint64_t few_keys = 4096;
/// When that would take too many visits, as for one large item among small ones.
constexpr std::size_t keys_per_victim_in_haste = 4;
/// About a millisecond.
constexpr int max_visits = 24;
constexpr int max_fruitless_visits = 4;

/// Less than the item's block, so that freeing a sum of these frees enough.
std::uint64_t size_of(std::string_view key, std::string_view value) { return key.size() + value.size(); }

}  // namespace

std::uint64_t Sweeper::make_room(std::uint64_t wanted_bytes, std::string_view spared_key, UnixTime now) {
  std::uint64_t freed_bytes = 0;
  for (int visits = 0, fruitless = 0;
       freed_bytes < wanted_bytes && visits < max_visits && fruitless < max_fruitless_visits; ++visits) {
    const std::uint64_t more_bytes = free_some(wanted_bytes - freed_bytes, spared_key, now);
    fruitless = more_bytes == 0 ? fruitless + 1 : 0;
    freed_bytes += more_bytes;
  }
  return freed_bytes;
}

std::uint64_t Sweeper::free_some(std::uint64_t wanted_bytes, std::string_view spared_key, UnixTime now) {
  const std::uint64_t flushed_below = cache_.ledger().flushed_below();
  const std::uint64_t cursor = cache_.eviction_cursor().load(std::memory_order_relaxed);
  std::uint64_t dead_bytes = 0;
  candidates_.clear();
  const std::uint64_t next =
      cache_.items().read_some(cursor, [&](std::string_view key, std::string_view value) {
        const ItemHeader header = ItemHeader::of(value);
        if (key == spared_key) return;
        if (header.presence(now, flushed_below) != Presence::live) {
          dead_bytes += size_of(key, value);
        } else if (cache_.evicts()) {
          candidates_.push_back({{cache_.recency().get(key, value), header.cas()}, size_of(key, value)});
        }
      });
  cache_.eviction_cursor().store(next, std::memory_order_relaxed);
  if (dead_bytes == 0 && candidates_.empty()) return 0;

  // No item has a CAS value of 0, so the least rank evicts none.
  const Rank cutoff = dead_bytes >= wanted_bytes ? Rank{} : choose_cutoff(wanted_bytes - dead_bytes);
  std::uint64_t freed_bytes = 0;
  cache_.items().update_some(cursor, [&](HashMap::Entry& entry) {
    if (entry.key() == spared_key) return;
    const ItemHeader header = ItemHeader::of(entry.value());
    const std::uint64_t size_bytes = size_of(entry.key(), entry.value());
    if (const Presence presence = header.presence(now, flushed_below); presence != Presence::live) {
      reclaim(entry, presence, Counter::reclaimed);
    } else if (const Use use = cache_.recency().get(entry.key(), entry.value());
               Rank{use, header.cas()} <= cutoff) {
      evict(entry, use);
    }
    if (!entry.has_value()) freed_bytes += size_bytes;
  });
  return freed_bytes;
}

Sweeper::Rank Sweeper::choose_cutoff(std::uint64_t wanted_bytes) {
  std::uint64_t sample_bytes = 0;
  for (const Candidate& candidate : candidates_) sample_bytes += candidate.size_bytes;
  const std::size_t share = cache_.items().size() < few_keys ? keys_per_victim_among_few : keys_per_victim;
  const bool is_in_haste = sample_bytes / share * max_visits < 2 * wanted_bytes;
  const std::uint64_t count = divide_up(candidates_.size(), is_in_haste ? keys_per_victim_in_haste : share);
  const auto victims_end = candidates_.begin() + static_cast<std::ptrdiff_t>(count);
  std::ranges::partial_sort(candidates_, victims_end, {}, &Candidate::rank);
  Rank cutoff;
  std::uint64_t freed_bytes = 0;
  for (auto victim = candidates_.begin(); victim != victims_end; ++victim) {
    cutoff = victim->rank;
    freed_bytes += victim->size_bytes;
    if (is_in_haste && freed_bytes >= wanted_bytes) break;
  }
  // By chance a part can run short of old items. Its neighbour's cutoff then keeps its recent ones.
  const Rank ceiling = {std::exchange(last_cutoff_, cutoff.use), UINT64_MAX};
  return is_in_haste ? cutoff : std::min(cutoff, ceiling);
}

std::uint64_t Sweeper::crawl(std::uint64_t cursor, UnixTime now) {
  const std::uint64_t flushed_below = cache_.ledger().flushed_below();
  return cache_.items().update_some(cursor, [&](HashMap::Entry& entry) {
    counters_.add(Counter::crawler_items_checked);
    const ItemHeader header = ItemHeader::of(entry.value());
    const Presence presence = header.presence(now, flushed_below);
    if (presence == Presence::live) return cache_.note_expiry(header.expires_at);
    reclaim(entry, presence, Counter::crawler_reclaimed);
  });
}

std::uint64_t Sweeper::repack(std::uint64_t cursor) {
  return cache_.items().update_some(cursor, [&](HashMap::Entry& entry) {
    const Use use = cache_.recency().get(entry.key(), entry.value());
    if (entry.repack()) cache_.recency().set(entry.key(), entry.value(), use);
  });
}

void Sweeper::reclaim(HashMap::Entry& entry, Presence presence, Counter counter) {
  counters_.add(counter);
  if (presence == Presence::expired && !cache_.recency().get(entry.key(), entry.value()).was_fetched()) {
    counters_.add(Counter::expired_unfetched);
  }
  entry.erase();
}

void Sweeper::evict(HashMap::Entry& entry, Use use) {
  counters_.add(Counter::evictions);
  if (!use.was_fetched()) counters_.add(Counter::evicted_unfetched);
  if (Tickets* const tickets = cache_.tickets()) tickets->note(entry.key(), Tickets::Change::removal);
  entry.erase();
}

}  // namespace perdure::server
