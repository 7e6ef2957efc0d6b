#pragma once

#include <perdure/replica/service.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/cache/cache.hpp"
#include "server/replicated/item_table.hpp"
#include "server/replicated/messages.hpp"
#include "server/settings.hpp"

namespace perdure::server::replicated {

/// memcached as a replicated service. It runs the protocols on each batch, over the items in the heap.
class CacheService final : public replica::Service {
 public:
  /// What the rest of this process may know of the heap.
  struct Bulletin {
    Gauge gauge;
    /// As `ItemTable::next_death`.
    UnixTime next_death = never;
    std::uint64_t largest_limit_bytes = 0;
  };

  /// `settings` are only checked against the heap. `counters` get the evictions and their like.
  CacheService(std::string heap_path, Settings settings, Counters& counters, Log log);

  /// From any thread.
  [[nodiscard]] Bulletin bulletin() const;

  [[nodiscard]] std::string_view name() const override { return service_name; }
  void open(Heap& heap) override;
  void update(const replica::Request& request, std::string& reply) override;
  void read(const replica::Request& request, std::string& reply) override;
  [[nodiscard]] replica::Commuting commuting() const override { return replica::Commuting::by_keys; }
  void footprint(std::string_view request, replica::Footprint& keys) const override;
  void digest(replica::Digest& contents) override { table_->digest(contents); }

 private:
  void serve(const Batch& batch, UnixTime now, std::string& reply);
  void do_chores(const Chores& chores, UnixTime now);
  void repack_some();
  void post_bulletin();

  std::string heap_path_;
  Settings settings_;
  Counters& counters_;
  Log log_;
  Heap* heap_ = nullptr;
  std::unique_ptr<ItemTable> table_;

  // Where the items lie is each member's own affair.
  std::uint64_t input_since_repack_bytes_ = 0;
  std::optional<std::uint64_t> repack_cursor_;

  mutable std::mutex mutex_;
  Bulletin bulletin_;
};

}  // namespace perdure::server::replicated
