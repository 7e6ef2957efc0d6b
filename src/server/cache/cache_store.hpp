#pragma once

#include <optional>
#include <utility>

#include "server/cache/cache.hpp"
#include "server/cache/sweeper.hpp"
#include "server/counters.hpp"
#include "server/store.hpp"

namespace perdure::server {

/// One thread's `Store` over a `Cache`. It never waits for a write to the disk.
class CacheStore final : public Store {
 public:
  CacheStore(Cache& cache, Counters& counters);

  /// Sets the time of the requests that follow.
  void read_clock() {
    now_ = cache_.now();
    tick_ = cache_.recency().tick();
  }

  /// Call after each step of a protocol. Ends its grant, and returns what its reply must wait for.
  Ticket end_step() {
    section_.reset();
    return std::exchange(ticket_, 0);
  }

  [[nodiscard]] UnixTime now() const override { return now_; }
  Presence read(std::string_view key, Bump bump, FunctionRef<void(const Item&)> look) override;
  std::uint64_t read_some(std::uint64_t cursor,
                          FunctionRef<void(std::string_view key, const Item&)> look) override;

  [[nodiscard]] Admission admit() override;
  [[nodiscard]] std::string_view refusal_reason() const override { return cache_.failure_reason(); }
  void change(std::string_view key, std::size_t data_bytes, FunctionRef<void(Slot&)> edit) override;
  void flush(UnixTime at) override;

  [[nodiscard]] Usage usage() const override;
  void set_limit(std::uint64_t limit_bytes) override { cache_.ledger().set_limit(limit_bytes); }
  void report(StatSink sink) override;

 private:
  class LockedItem;

  [[nodiscard]] Item item_of(std::string_view value, Use use) const;
  void depend_on(std::string_view key);

  Cache& cache_;
  Counters& counters_;
  Tickets* tickets_;
  Sweeper sweeper_;
  UnixTime now_ = never;
  std::uint32_t tick_ = 0;
  Ticket ticket_ = 0;
  std::uint64_t untold_growth_bytes_ = 0;
  std::optional<Section> section_;
};

}  // namespace perdure::server
