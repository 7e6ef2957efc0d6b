#include "server/protocol/text_admin.hpp"

#include <algorithm>

#include "server/protocol/line.hpp"
#include "server/protocol/numbers.hpp"
#include "server/protocol/stats.hpp"

namespace perdure::server::protocol {
namespace {

constexpr std::string_view ok_line = "OK\r\n";
constexpr std::string_view no_lines = "END\r\n";

void serve_stats_detail(TextRequest& request) {
  if (request[1] == "on" || request[1] == "off") return request.reply(ok_line);
  request.reply(request[1] == "dump" ? no_lines : "CLIENT_ERROR usage: stats detail on|off|dump\r\n");
}

void serve_cachedump(TextRequest& request, std::optional<Dump>& dump) {
  if (!request.context().host.settings().allows_dump) {
    return request.reply("CLIENT_ERROR stats cachedump not allowed\r\n");
  }
  if (request.size() < 3) return request.reply("CLIENT_ERROR bad command line\r\n");
  const std::optional<std::uint32_t> slab_class = parse_uint32(request[1]);
  const std::optional<std::uint32_t> max_items = parse_uint32(request[2]);
  if (!slab_class || !max_items) return request.reply(bad_format);
  if (*slab_class >= slab_class_count) return request.reply("CLIENT_ERROR Illegal slab id\r\n");
  if (*slab_class != only_slab_class) return request.reply(no_lines);
  dump = *max_items == 0 ? Dump(Dump::Form::cachedump) : Dump(Dump::Form::cachedump, *max_items);
}

/// Whether a list of slab classes names ours. Returns nothing if it is no such list.
std::optional<bool> names_our_class(std::string_view list) {
  if (list == "all" || list == "hash") return true;
  bool is_named = false;
  while (!list.empty()) {
    const std::string_view entry = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), entry.size() + 1));
    const std::optional<std::uint32_t> slab_class = parse_uint32(entry);
    if (!slab_class || *slab_class == 0 || *slab_class >= slab_class_count) return std::nullopt;
    is_named = is_named || *slab_class == only_slab_class;
  }
  return is_named;
}

}  // namespace

void serve_flush_all(TextRequest& request) {
  const bool has_delay = request.size() > (request.heed_noreply() ? 1 : 0);
  const bool is_allowed = request.context().host.settings().allows_flush;
  const std::optional<std::int32_t> delay = has_delay ? parse_int32(request[0]) : 0;
  if (!is_allowed || !delay) {
    request.context().counters.add(Counter::cmd_flush);
    return request.reply(is_allowed ? bad_exptime : "CLIENT_ERROR flush_all not allowed\r\n");
  }
  if (!request.turn().admit()) return;
  flush_items(request.context(), *delay);
  request.reply(ok_line);
}

void serve_version(TextRequest& request) {
  Line line;
  line << "VERSION " << request.context().host.version() << line_end;
  request.reply(line.text());
}

void serve_verbosity(TextRequest& request) {
  constexpr std::uint32_t max_level = 2;
  request.heed_noreply();
  const std::optional<std::uint32_t> level = parse_uint32(request[0]);
  if (!level) return request.reply(bad_format);
  request.context().host.set_verbosity(std::min(*level, max_level));
  request.reply(ok_line);
}

void serve_cache_memlimit(TextRequest& request) {
  request.heed_noreply();
  const std::optional<std::uint32_t> limit_mib = parse_uint32(request[0]);
  if (!limit_mib) return request.reply(unknown_command);
  if (*limit_mib < 8) return request.reply("MEMLIMIT_TOO_SMALL cannot set maxbytes to less than 8m\r\n");
  if (*limit_mib > 1'000'000'000) {
    return request.reply("MEMLIMIT_ADJUST_FAILED input value is megabytes not bytes\r\n");
  }
  if (!request.turn().admit()) return;
  if (!request.context().store.set_limit(*limit_mib * mib)) {
    return request.reply("MEMLIMIT_ADJUST_FAILED out of bounds or unable to adjust\r\n");
  }
  request.reply(ok_line);
}

void serve_shutdown(TextRequest& request) {
  Host& host = request.context().host;
  if (!host.settings().allows_shutdown) return request.reply("ERROR: shutdown not enabled\r\n");
  if (request.size() != (request[0] == "graceful" ? 1 : 0)) {
    return request.reply("CLIENT_ERROR invalid shutdown mode\r\n");
  }
  host.request_stop();
  request.turn().close_silently();
}

void serve_stats(TextRequest& request, std::optional<Dump>& dump) {
  const std::string_view group = request[0];
  if (group == "detail") return serve_stats_detail(request);
  if (group == "cachedump") return serve_cachedump(request, dump);
  if (group == "reset") {
    request.context().host.reset_totals();
    return request.reply("RESET\r\n");
  }
  std::string& output = request.turn().output;
  const bool is_known =
      report_stats(request.context(), group, [&](std::string_view name, std::string_view value) {
        output.append("STAT ").append(name).append(" ").append(value).append(line_end);
      });
  request.reply(is_known ? no_lines : unknown_command);
}

void serve_lru_crawler(TextRequest& request, std::optional<Dump>& dump) {
  const std::string_view action = request[0];
  if (request.size() == 1)
    return request.reply(action == "enable" || action == "disable" ? ok_line : unknown_command);
  if (action == "sleep" || action == "tocrawl")
    return request.reply(parse_uint32(request[1]) ? ok_line : bad_format);
  if (action != "crawl" && action != "metadump") return request.reply(unknown_command);
  if (action == "metadump" && !request.context().host.settings().allows_dump) {
    return request.reply("ERROR metadump not allowed\r\n");
  }
  const std::optional<bool> has_items = names_our_class(request[1]);
  if (!has_items) return request.reply("BADCLASS invalid class id\r\n");
  if (action == "crawl") return request.reply(ok_line);
  if (!*has_items) return request.reply(no_lines);
  dump = Dump(Dump::Form::metadump);
}

void serve_slabs(TextRequest& request) {
  if (request[0] == "automove") {
    request.heed_noreply();
    return request.reply(ok_line);
  }
  if (request[0] != "reassign" || request.size() != 3) return request.reply(unknown_command);
  const std::optional<std::int32_t> source = parse_int32(request[1]);
  const std::optional<std::int32_t> destination = parse_int32(request[2]);
  if (!source || !destination) return request.reply(bad_format);
  request.reply(*source == *destination ? "SAME src and dst class are identical\r\n"
                                        : "NOSPARE source class has no spare pages\r\n");
}

void serve_lru(TextRequest& request) {
  request.heed_noreply();
  const bool is_valid = (request[0] == "tune" && request.size() >= 5) ||
                        (request[0] == "mode" && (request[1] == "flat" || request[1] == "segmented")) ||
                        (request[0] == "temp_ttl" && parse_int32(request[1]));
  request.reply(is_valid ? ok_line : unknown_command);
}

}  // namespace perdure::server::protocol
