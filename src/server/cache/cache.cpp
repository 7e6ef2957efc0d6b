#include "server/cache/cache.hpp"

#include <ctime>
#include <utility>

#include "base/error.hpp"
#include "server/cache/memory_limit.hpp"

namespace perdure::server {

UnixTime wall_clock() { return static_cast<UnixTime>(std::time(nullptr)); }

Cache::Cache(Heap& heap, std::string_view heap_path, const Settings& settings, CacheEnvironment environment)
    : heap_(heap),
      environment_(std::move(environment)),
      ledger_(heap, heap_path, environment_.cas_range),
      items_(heap.root<HashMap>(items_root)),
      recency_(heap.stats().address),
      evicts_(settings.evicts),
      least_limit_bytes_(settings.max_item_bytes),
      largest_limit_bytes_(largest_limit_for(heap.stats().max_size_bytes)),
      thread_count_(settings.threads) {
  if (settings.durability == Durability::sync) tickets_.emplace(ledger_.next_cas());
  choose_limit(settings, heap_path);
  is_loading_ = heap.stats().is_loading;
  now();
  try {
    ledger_.reserve_cas();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::disk_full && error.code() != ErrorCode::io) throw;
    note_failure(error);
  }
}

void Cache::choose_limit(const Settings& settings, std::string_view heap_path) {
  const std::uint64_t limit_bytes =
      limit_at_start(settings, ledger_.limit_bytes(), heap_.stats().max_size_bytes, heap_path);
  ledger_.set_limit(limit_bytes);
  if (excess_bytes() == 0) return;
  log(format_text("the items take {}, more than the memory limit of {}. {}",
                  format_size(items_.memory_bytes()), format_size(limit_bytes),
                  evicts_ ? "The oldest will be evicted" : "New ones will be refused"));
}

bool Cache::take_due_expiry(UnixTime now) {
  if (first_expiry_.load() > now) return false;
  first_expiry_.store(UINT32_MAX);
  return true;
}

bool Cache::take_growth(std::uint64_t size_bytes) {
  if (growth_bytes_.load() < size_bytes) return false;
  growth_bytes_.store(0);
  return true;
}

void Cache::note_failure(const std::exception& failure) {
  std::call_once(first_failure_, [&] {
    const auto* const error = dynamic_cast<const Error*>(&failure);
    const ErrorCode code = error == nullptr ? ErrorCode::io : error->code();
    failure_reason_ = code == ErrorCode::disk_full ? "the disk is full"
                      : code == ErrorCode::damaged ? "the heap is damaged"
                                                   : "the disk has failed";
    has_failed_.store(true, std::memory_order_release);
    log(format_text("{}. Writes get SERVER_ERROR until the server is restarted", failure.what()));
  });
}

}  // namespace perdure::server
