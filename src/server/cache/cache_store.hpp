#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "server/cache/cache.hpp"
#include "server/cache/locked_item.hpp"
#include "server/cache/sweeper.hpp"
#include "server/counters.hpp"
#include "server/store.hpp"

namespace perdure::server {

/// One thread's `Store` over a `Cache`. It never waits for a write to the disk.
class CacheStore final : public Store {
 public:
  CacheStore(Cache& cache, Counters& counters);

  /// Sets the time of the requests that follow.
  void read_clock() { now_ = {cache_.now(), cache_.recency().tick()}; }

  /// Call after each step of a protocol. Ends its grant, and returns what its reply must wait for.
  Ticket end_step() {
    section_.reset();
    return std::exchange(ticket_, 0);
  }

  [[nodiscard]] UnixTime now() const override { return now_.time; }
  Presence read(std::string_view key, Bump bump, FunctionRef<void(const Item&)> look) override;
  std::uint64_t read_some(std::uint64_t cursor,
                          FunctionRef<void(std::string_view key, const Item&)> look) override;
  void prefetch(std::span<const std::string_view> keys) override;

  [[nodiscard]] Admission admit() override;
  [[nodiscard]] std::string_view refusal_reason() const override { return cache_.failure_reason(); }
  void change(std::string_view key, std::size_t data_bytes, FunctionRef<void(Slot&)> edit) override;
  void flush(UnixTime at) override;
  [[nodiscard]] bool set_limit(std::uint64_t limit_bytes) override;

  [[nodiscard]] Usage usage() const override;
  void report(StatSink sink) override;

 private:
  struct Search {
    std::uint32_t tick = 0;
    std::uint64_t flushed_below = 0;

    bool operator==(const Search&) const = default;
  };

  void depend_on(Ticket ticket) { ticket_ = std::max(ticket_, ticket); }
  void pay_debt(std::string_view spared_key);
  void reclaim_for(std::string_view key, std::size_t data_bytes);

  Cache& cache_;
  Counters& counters_;
  Tickets* tickets_;
  Sweeper sweeper_;
  Moment now_;
  Ticket ticket_ = 0;
  std::uint64_t untold_growth_bytes_ = 0;
  /// What this thread's stores have taken past the limit, and it has yet to evict.
  std::uint64_t debt_bytes_ = 0;
  Search fruitless_search_;
  std::optional<Clock::time_point> busy_until_;
  std::optional<Section> section_;
};

}  // namespace perdure::server
