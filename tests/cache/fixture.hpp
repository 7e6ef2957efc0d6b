#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/cache/cache_store.hpp"
#include "server/cache/upkeep.hpp"

namespace perdure::testing {

inline constexpr server::UnixTime start_time = 1'800'000'000;

/// Whole requests through one `CacheStore`.
class CacheUser {
 public:
  explicit CacheUser(server::Cache& cache) : store(cache, counters) {}

  /// Waits while the store is busy. Throws if it refuses.
  void change(std::string_view key, std::size_t data_bytes, server::FunctionRef<void(server::Slot&)> edit);
  /// Returns the CAS value, or 0 if there is no memory.
  std::uint64_t set(std::string_view key, std::string_view data, server::UnixTime expires_at = server::never);
  void erase(std::string_view key);
  void flush(server::UnixTime at = server::never);
  bool set_limit(std::uint64_t limit_bytes);

  std::optional<std::string> get(std::string_view key, server::Bump bump = server::Bump::yes);
  /// With no data.
  std::optional<server::Item> peek(std::string_view key);

  server::Counters counters;
  server::CacheStore store;
  /// What the last request's reply would wait for.
  server::Ticket ticket = 0;

 private:
  void admit();
};

struct CachePlan {
  server::Settings settings{};
  std::string options = "epoch=manual";
  server::UnixTime time = start_time;
  std::uint64_t cas_range = server::CacheEnvironment().cas_range;
};

/// A cache with a clock that stands still, and an upkeep that runs only when asked.
class OpenCache {
 public:
  explicit OpenCache(const std::filesystem::path& path, const CachePlan& plan = {});

  /// Runs the upkeep until it has nothing left to do.
  void settle();

  std::atomic<server::UnixTime> time;
  std::vector<std::string> log;
  Heap heap;
  server::Cache cache;
  CacheUser user{cache};
  server::Upkeep upkeep{cache, user.counters};
};

std::string numbered(std::string_view prefix, std::uint64_t number);

}  // namespace perdure::testing
