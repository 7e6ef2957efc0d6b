#include "server/protocol/stats.hpp"

#include <unistd.h>

#include <algorithm>
#include <span>
#include <string>

#include "base/format.hpp"

namespace perdure::server::protocol {
namespace {

struct NamedCounter {
  std::string_view name;
  Counter counter;
};

constexpr NamedCounter general_counters[] = {
    {"total_connections", Counter::total_connections},
    {"rejected_connections", Counter::rejected_connections},
    {"cmd_get", Counter::cmd_get},
    {"cmd_set", Counter::cmd_set},
    {"cmd_flush", Counter::cmd_flush},
    {"cmd_touch", Counter::cmd_touch},
    {"cmd_meta", Counter::cmd_meta},
    {"get_hits", Counter::get_hits},
    {"get_misses", Counter::get_misses},
    {"get_expired", Counter::get_expired},
    {"get_flushed", Counter::get_flushed},
    {"delete_misses", Counter::delete_misses},
    {"delete_hits", Counter::delete_hits},
    {"incr_misses", Counter::incr_misses},
    {"incr_hits", Counter::incr_hits},
    {"decr_misses", Counter::decr_misses},
    {"decr_hits", Counter::decr_hits},
    {"cas_misses", Counter::cas_misses},
    {"cas_hits", Counter::cas_hits},
    {"cas_badval", Counter::cas_badval},
    {"touch_hits", Counter::touch_hits},
    {"touch_misses", Counter::touch_misses},
    {"store_too_large", Counter::store_too_large},
    {"store_no_memory", Counter::store_no_memory},
    {"bytes_read", Counter::bytes_read},
    {"bytes_written", Counter::bytes_written},
    {"conn_yields", Counter::conn_yields},
    {"total_items", Counter::total_items},
    {"evictions", Counter::evictions},
};

/// Both `stats` and `stats items` have these.
constexpr NamedCounter reclaim_counters[] = {
    {"reclaimed", Counter::reclaimed},
    {"expired_unfetched", Counter::expired_unfetched},
    {"evicted_unfetched", Counter::evicted_unfetched},
    {"crawler_reclaimed", Counter::crawler_reclaimed},
    {"crawler_items_checked", Counter::crawler_items_checked},
};

constexpr NamedCounter slab_counters[] = {
    {"get_hits", Counter::get_hits},       {"cmd_set", Counter::cmd_set},
    {"delete_hits", Counter::delete_hits}, {"incr_hits", Counter::incr_hits},
    {"decr_hits", Counter::decr_hits},     {"cas_hits", Counter::cas_hits},
    {"cas_badval", Counter::cas_badval},   {"touch_hits", Counter::touch_hits},
};

/// Writes lines whose names share a prefix.
struct StatLines {
  StatSink sink;
  std::string prefix{};

  void text(std::string_view name, std::string_view value) const { sink(prefix + std::string(name), value); }
  void number(std::string_view name, std::uint64_t value) const { text(name, std::to_string(value)); }
  void flag(std::string_view name, bool value) const { text(name, value ? "yes" : "no"); }
  void seconds(std::string_view name, std::chrono::microseconds time) const {
    text(name, format_text("{}.{:06}", time.count() / std::micro::den, time.count() % std::micro::den));
  }
  void totals(const Host& host, std::span<const NamedCounter> counters) const {
    for (const auto& [name, counter] : counters) number(name, host.total(counter));
  }
};

void report_general(Context& context, StatSink sink) {
  const Host& host = context.host;
  const Usage usage = context.store.usage();
  const CpuTimes cpu_times = host.cpu_times();

  const StatLines lines{sink};
  lines.number("pid", static_cast<std::uint64_t>(getpid()));
  lines.number("uptime", static_cast<std::uint64_t>(host.uptime().count()));
  lines.number("time", context.store.now());
  lines.text("version", host.version());
  lines.number("pointer_size", 8 * sizeof(void*));
  lines.seconds("rusage_user", cpu_times.user);
  lines.seconds("rusage_system", cpu_times.system);
  lines.number("threads", host.settings().threads);
  lines.number("max_connections", host.settings().max_connections);
  lines.number("curr_connections", host.connection_count());
  lines.number("connection_structures", host.connection_count());
  lines.number("accepting_conns", 1);
  for (const char* name : {"listen_disabled_num", "time_in_listen_disabled_us", "auth_cmds", "auth_errors"}) {
    lines.number(name, 0);
  }
  lines.totals(host, general_counters);
  lines.totals(host, reclaim_counters);
  lines.number("limit_maxbytes", usage.limit_bytes);
  lines.number("bytes", usage.bytes);
  lines.number("curr_items", usage.items);
  context.store.report(sink);
}

std::string_view binding_name(Protocols protocols) {
  if (protocols == Protocols::automatic) return "auto-negotiate";
  return protocols == Protocols::ascii ? "ascii" : "binary";
}

void report_settings(Context& context, StatSink sink) {
  const Settings& settings = context.host.settings();
  std::string addresses;
  for (const std::string& address : settings.addresses) add_to_list(addresses, address, ",");

  const StatLines lines{sink};
  lines.number("maxbytes", context.store.usage().limit_bytes);
  lines.number("maxconns", settings.max_connections);
  lines.number("tcpport", settings.socket_path ? 0 : settings.port);
  lines.number("udpport", 0);
  lines.text("inter", settings.socket_path || addresses.empty() ? "NULL" : addresses);
  lines.number("verbosity", context.host.verbosity());
  lines.text("evictions", settings.evicts ? "on" : "off");
  lines.text("domain_socket", settings.socket_path.value_or("NULL"));
  lines.text("umask", format_text("{:o}", settings.socket_mode));
  lines.flag("shutdown_command", settings.allows_shutdown);
  lines.number("num_threads", settings.threads);
  lines.flag("detail_enabled", false);
  lines.flag("cas_enabled", true);
  lines.number("tcp_backlog", static_cast<std::uint64_t>(settings.backlog));
  lines.text("binding_protocol", binding_name(settings.protocols));
  lines.flag("auth_enabled_sasl", false);
  lines.flag("auth_enabled_ascii", false);
  lines.number("item_size_max", settings.max_item_bytes);
  lines.flag("maxconns_fast", true);
  lines.flag("flush_enabled", settings.allows_flush);
  lines.flag("dump_enabled", settings.allows_dump);
  lines.flag("track_sizes", false);
  lines.flag("ssl_enabled", false);
}

void report_items(Context& context, StatSink sink) {
  const Usage usage = context.store.usage();
  if (usage.items == 0) return;
  const StatLines lines{sink, format_text("items:{}:", only_slab_class)};
  lines.number("number", usage.items);
  lines.number("mem_requested", usage.bytes);
  lines.number("evicted", context.host.total(Counter::evictions));
  lines.number("outofmemory", context.host.total(Counter::store_no_memory));
  for (const char* name : {"age", "evicted_nonzero", "evicted_time", "tailrepairs"}) lines.number(name, 0);
  lines.totals(context.host, reclaim_counters);
}

/// Describes one chunk of the mean size for each item, in pages of 1 MiB.
void report_slabs(Context& context, StatSink sink) {
  const Usage usage = context.store.usage();
  if (usage.items != 0) {
    const std::uint64_t chunk_bytes = std::max<std::uint64_t>(1, usage.bytes / usage.items);
    const StatLines lines{sink, format_text("{}:", only_slab_class)};
    lines.number("chunk_size", chunk_bytes);
    lines.number("chunks_per_page", divide_up(mib, chunk_bytes));
    lines.number("total_pages", divide_up(usage.bytes, mib));
    lines.number("total_chunks", usage.items);
    lines.number("used_chunks", usage.items);
    lines.number("free_chunks", 0);
    lines.number("free_chunks_end", 0);
    lines.totals(context.host, slab_counters);
  }
  const StatLines lines{sink};
  lines.number("active_slabs", usage.items == 0 ? 0 : 1);
  lines.number("total_malloced", usage.bytes);
}

}  // namespace

std::string_view server_version() { return "1.6.18-perdure-" PERDURE_VERSION; }

bool report_stats(Context& context, std::string_view group, StatSink sink) {
  if (group.empty()) {
    report_general(context, sink);
  } else if (group == "settings") {
    report_settings(context, sink);
  } else if (group == "items") {
    report_items(context, sink);
  } else if (group == "slabs") {
    report_slabs(context, sink);
  } else if (group == "conns") {
    context.host.report_connections(sink);
  } else if (group == "sizes" || group == "sizes_disable") {
    sink("sizes_status", "disabled");
  } else if (group == "sizes_enable") {
    sink("sizes_status", "error");
    sink("sizes_error", "not_supported");
  } else {
    return false;
  }
  return true;
}

}  // namespace perdure::server::protocol
