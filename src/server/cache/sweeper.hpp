#pragma once

// Takes items out of a cache, a part of the hash map at a time.
//
// A part holds a few hundred items chosen by hash, which is a fair sample. So evicting the least recently
// used of each part in turn comes close to LRU, with no list for reads to keep in order.

#include <compare>
#include <cstdint>
#include <string_view>
#include <vector>

#include "server/cache/cache.hpp"
#include "server/counters.hpp"

namespace perdure::server {

/// For one thread.
class Sweeper {
 public:
  Sweeper(Cache& cache, Counters& counters) : cache_(cache), counters_(counters) {}

  /// Frees about `wanted_bytes`: dead items, and then, if the cache evicts, the least recently used.
  /// Returns how much it freed, which is less if that would take long.
  std::uint64_t make_room(std::uint64_t wanted_bytes, std::string_view spared_key, UnixTime now);

  /// Reclaims the dead items of one part, and returns the cursor of the next.
  std::uint64_t crawl(std::uint64_t cursor, UnixTime now);

  /// Moves the items of one part out of sparse slabs, and returns the cursor of the next.
  std::uint64_t repack(std::uint64_t cursor);

 private:
  struct Rank {
    Use use;
    std::uint64_t cas = 0;

    auto operator<=>(const Rank&) const = default;
  };
  struct Candidate {
    Rank rank;
    std::uint64_t size_bytes = 0;
  };

  std::uint64_t free_some(std::uint64_t wanted_bytes, std::string_view spared_key, UnixTime now);
  Rank choose_cutoff(std::uint64_t wanted_bytes);
  void reclaim(HashMap::Entry& entry, Presence presence, Counter counter);
  void evict(HashMap::Entry& entry, Use use);

  Cache& cache_;
  Counters& counters_;
  std::vector<Candidate> candidates_;
  Use last_cutoff_;
};

}  // namespace perdure::server
