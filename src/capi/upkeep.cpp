// Statistics, backup, compaction and verification.

#include <algorithm>
#include <chrono>
#include <cstring>
#include <string>

#include "base/format.hpp"
#include "capi/boundary.hpp"

using namespace perdure::capi;

namespace {

/// `field` is zeroed, so its last byte ends a text that is cut short.
template <std::size_t Size>
void set_text(char (&field)[Size], const std::string& text) {
  text.copy(field, Size - 1);
}

std::uint64_t count_ns(std::chrono::nanoseconds duration) {
  return static_cast<std::uint64_t>(duration.count());
}

pd_stats convert(const perdure::Stats& stats) {
  pd_stats result{};
  set_text(result.engine, stats.engine);
  set_text(result.medium, stats.medium);
  set_text(result.tracker, stats.tracker);
  set_text(result.tracker_note, stats.tracker_note);
  set_text(result.uuid, stats.uuid);
  result.format_version = stats.format_version;
  result.address = stats.address;
  result.relocatable = stats.relocatable;
  result.max_size_bytes = stats.max_size_bytes;
  result.heap_bytes = stats.heap_bytes;
  result.allocated_bytes = stats.allocated_bytes;
  result.durable_epoch = stats.durable_epoch;
  result.lag_ns = count_ns(stats.lag);
  result.log_bytes = stats.log_bytes;
  result.was_closed_cleanly = stats.was_closed_cleanly;
  result.checkpoints = stats.checkpoints;
  result.pause_median_ns = count_ns(stats.pause_median);
  result.pause_p99_ns = count_ns(stats.pause_p99);
  result.pause_max_ns = count_ns(stats.pause_max);
  result.throttled_ns = count_ns(stats.throttled);
  result.folds = stats.folds;
  result.log_written_bytes = stats.log_written_bytes;
  result.image_written_bytes = stats.image_written_bytes;
  result.undeclared_writes = stats.undeclared_writes;
  result.foreign_pointers = stats.foreign_pointers;
  result.commits = stats.commits;
  result.rollbacks = stats.rollbacks;
  result.conflicts = stats.conflicts;
  result.logged_nodes = stats.logged_nodes;
  result.clobber_entries = stats.clobber_entries;
  result.clobber_bytes = stats.clobber_bytes;
  result.clobber_fallbacks = stats.clobber_fallbacks;
  result.replays = stats.replays;
  return result;
}

}  // namespace

int pd_get_stats(pd_heap* heap, pd_stats* stats, size_t stats_bytes) {
  return guarded([&] {
    const pd_stats known = convert(heap_of(heap).stats());
    std::memset(required(stats, "stats"), 0, stats_bytes);
    std::memcpy(stats, &known, std::min(stats_bytes, sizeof known));
  });
}

int pd_backup(pd_heap* heap, const char* destination) {
  return guarded([&] { heap_of(heap).backup(required(destination, "destination")); });
}

int pd_compact(pd_heap* heap) {
  return guarded([&] { heap_of(heap).compact(); });
}

int pd_verify(const char* path, const char* options) {
  return guarded([&]() -> int {
    const auto parsed = perdure::Options::parse(options != nullptr ? options : "");
    const perdure::VerifyReport found = perdure::Heap::verify(required(path, "path"), parsed);
    if (found.problems.empty()) return PD_OK;
    std::string lines;
    for (const std::string& problem : found.problems) perdure::add_to_list(lines, problem, "\n");
    return report(PD_DAMAGED, lines);
  });
}
