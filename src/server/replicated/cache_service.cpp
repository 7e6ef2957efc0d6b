#include "server/replicated/cache_service.hpp"

#include <perdure/replica/member.hpp>

#include <algorithm>
#include <new>
#include <utility>

#include "base/error.hpp"
#include "server/cache/memory_limit.hpp"
#include "server/protocol/session.hpp"
#include "server/replicated/batch_store.hpp"
#include "server/replicated/stand_in_host.hpp"

namespace perdure::server::replicated {
namespace {

/// Once the output is this long, the rest of a batch is left for the front to send again.
constexpr std::size_t output_goal_bytes = 512 * kib;
/// A few milliseconds.
constexpr int max_removals_per_sweep = 1024;

UnixTime seconds_of(const replica::Request& request) {
  return static_cast<UnixTime>(
      std::chrono::floor<std::chrono::seconds>(request.time).time_since_epoch().count());
}

/// A malformed request is refused alike by all members, and stops none.
template <class Decode>
auto refusing_malformed(Decode decode) {
  try {
    return decode();
  } catch (const Error& error) {
    throw Error(ErrorCode::invalid_argument, error.what());
  }
}

Settings settings_for(const Rules& rules) {
  Settings settings;
  settings.max_item_bytes = rules.max_item_bytes;
  settings.allows_flush = rules.allows_flush;
  settings.allows_dump = rules.allows_dump;
  settings.allows_shutdown = rules.allows_shutdown;
  return settings;
}

std::vector<Count> counts_in(const Counters& counters) {
  std::vector<Count> counts;
  for (std::size_t index = 0; index < static_cast<std::size_t>(Counter::count); ++index) {
    const auto counter = static_cast<Counter>(index);
    if (counters.get(counter) != 0) counts.push_back({counter, counters.get(counter)});
  }
  return counts;
}

}  // namespace

CacheService::CacheService(std::string heap_path, Settings settings, Counters& counters, Log log)
    : heap_path_(std::move(heap_path)),
      settings_(std::move(settings)),
      counters_(counters),
      log_(std::move(log)) {}

CacheService::Bulletin CacheService::bulletin() const {
  const std::lock_guard lock(mutex_);
  return bulletin_;
}

void CacheService::post_bulletin() {
  const Gauge gauge = table_->gauge();
  const UnixTime next_death = table_->next_death();
  const std::lock_guard lock(mutex_);
  bulletin_.gauge = gauge;
  bulletin_.next_death = next_death;
}

void CacheService::open(Heap& heap) {
  heap_ = &heap;
  repack_cursor_.reset();
  table_ = std::make_unique<ItemTable>(heap, heap_path_, counters_);
  // The heap also keeps replies for the members' retries, and those of `gat` hold whole items.
  constexpr std::uint64_t replies_bytes = (replica::max_members + 1) * 2 * replica::max_reply_bytes;
  const std::uint64_t max_size_bytes = heap.stats().max_size_bytes;
  static_cast<void>(
      limit_at_start(settings_, table_->stored_limit_bytes(), max_size_bytes, heap_path_, replies_bytes));
  if (table_->needs_adoption()) {
    table_->adopt();
    const Usage usage = table_->gauge().usage;
    log_(format_text(
        "took over a local server's {} items. In a cluster they count for {}, and the limit is {}",
        usage.items, format_size(usage.bytes), format_size(usage.limit_bytes)));
  }
  post_bulletin();
  const std::lock_guard lock(mutex_);
  bulletin_.largest_limit_bytes = largest_limit_for(max_size_bytes, replies_bytes);
}

/// Updates never commute, whatever their keys: each takes the next CAS value and place, and may evict any
/// item.
void CacheService::footprint(std::string_view request, replica::Footprint& keys) const {
  if (is_read(request)) return keys.reads(0);
  keys.everything();
}

void CacheService::read(const replica::Request& request, std::string& reply) {
  const auto decoded = refusing_malformed([&] { return decode_request(request.bytes); });
  const Batch* const batch = std::get_if<Batch>(&decoded);
  if (batch == nullptr || batch->is_update) fail(ErrorCode::invalid_argument, "an update was sent as a read");
  if (table_->gauge().updates < batch->least_updates)
    return encode({.ending = Answer::Ending::is_behind}, reply);
  serve(*batch, std::max(seconds_of(request), batch->least_time), reply);
}

void CacheService::update(const replica::Request& request, std::string& reply) {
  if (is_read(request.bytes)) fail(ErrorCode::invalid_argument, "a read was sent as an update");
  const auto decoded = refusing_malformed([&] { return decode_request(request.bytes); });
  const std::uint64_t former_limit_bytes = table_->limit_bytes();
  if (const Batch* const batch = std::get_if<Batch>(&decoded)) {
    serve(*batch, seconds_of(request), reply);
    input_since_repack_bytes_ += batch->input.size();
  } else {
    do_chores(std::get<Chores>(decoded), seconds_of(request));
  }
  table_->end_update();
  if (table_->limit_bytes() != former_limit_bytes) {
    log_(format_text("the cluster's memory limit is now {}{}", format_size(table_->limit_bytes()),
                     table_->excess_bytes() != 0 ? ", which is less than the items take" : ""));
  }
  repack_some();
  post_bulletin();
}

void CacheService::serve(const Batch& batch, UnixTime now, std::string& reply) {
  StandInHost host(settings_for(batch.rules));
  BatchStore store(*table_, batch, now);
  Counters counters;
  Context context{host, store, counters};
  Session session(context);
  refusing_malformed([&] { session.resume_at(batch.bookmark); });
  if (batch.is_update) table_->begin_update(now);

  std::string output;
  std::size_t consumed_bytes = 0;
  Step step;
  // A dump consumes nothing, and may find nothing. It gets one step at a time, so that it holds nobody up.
  do {
    step = session.step(batch.input.substr(consumed_bytes), output);
    consumed_bytes += step.consumed_bytes;
  } while (step.next == Step::Next::go_on && step.consumed_bytes != 0 && output.size() < output_goal_bytes);

  encode({.ending = step.next == Step::Next::retry ? Answer::Ending::needs_update : Answer::Ending::served,
          .consumed_bytes = consumed_bytes,
          .bookmark = session.bookmark(),
          .counts = counts_in(counters),
          .gauge = table_->gauge(),
          .hints = store.hints(),
          .output = output},
         reply);
}

void CacheService::do_chores(const Chores& chores, UnixTime now) {
  const std::vector<Hint> hints = refusing_malformed([&] { return decode_hints(chores.hints); });
  table_->begin_update(now);
  if (chores.limit_bytes != 0) table_->set_limit(chores.limit_bytes);

  BatchStore store(*table_, {.is_update = true}, now);
  for (const Hint& hint : hints) {
    bool is_same = false;
    store.read(hint.key, Bump::no, [&](const Item& item) { is_same = item.cas == hint.cas; });
    if (is_same) store.read(hint.key, Bump::yes, [](const Item& /*item*/) {});
  }
  for (int count = 0; chores.sweeps && count < max_removals_per_sweep; ++count) {
    const bool evicts = chores.evicts && table_->excess_bytes() != 0 && table_->items().size() > 1;
    if (table_->remove_one({.now = now, .evicts = evicts, .reclaims = Counter::crawler_reclaimed}) == 0)
      break;
  }
}

/// As a local server's upkeep, but a part with each update, since only then may the heap change.
void CacheService::repack_some() {
  if (!repack_cursor_) {
    if (input_since_repack_bytes_ < table_->limit_bytes() / 8) return;
    input_since_repack_bytes_ = 0;
    const Stats stats = heap_->stats();
    if (!is_worth_repacking(stats.heap_bytes, std::max(stats.allocated_bytes, table_->limit_bytes()))) return;
  }
  try {
    repack_cursor_ = table_->items().update_some(repack_cursor_.value_or(0),
                                                 [](HashMap::Entry& entry) { entry.repack(); });
    if (repack_cursor_ == 0) repack_cursor_.reset();
  } catch (const std::bad_alloc&) {
    repack_cursor_.reset();  // There is no room to repack into.
  }
}

}  // namespace perdure::server::replicated
