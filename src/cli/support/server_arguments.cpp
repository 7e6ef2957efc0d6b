#include "cli/support/server_arguments.hpp"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <sstream>
#include <thread>

#include "base/error.hpp"
#include "base/options.hpp"
#include "server/cache/memory_limit.hpp"

namespace perdure::cli {
namespace {

constexpr std::uint64_t default_threads = 4;

std::uint64_t in_range(std::string_view flag, std::uint64_t value, std::uint64_t least, std::uint64_t most) {
  if (value >= least && value <= most) return value;
  fail(ErrorCode::invalid_argument, "{} takes a number from {} to {}, not {}", flag, least, most, value);
}

/// A number alone counts in `bare_unit`.
std::uint64_t size_in_range(std::string_view flag, const std::string& text, std::string_view bare_unit,
                            std::uint64_t least, std::uint64_t most) {
  const bool is_bare = !text.empty() && text.back() >= '0' && text.back() <= '9';
  const std::optional<std::uint64_t> size_bytes = parse_size(is_bare ? text + std::string(bare_unit) : text);
  if (size_bytes && *size_bytes >= least && *size_bytes <= most) return *size_bytes;
  fail(ErrorCode::invalid_argument,
       "{} takes a size from {} to {}, in {} or with a unit such as m or g, not '{}'", flag,
       format_size(least), format_size(most), bare_unit, text);
}

/// `names` are in the order of the enum.
template <class Enum>
Enum one_of(std::string_view flag, std::string_view text, std::initializer_list<std::string_view> names) {
  const auto* const found = std::ranges::find(names, text);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string choices;
  for (const std::string_view name : names) add_to_list(choices, name, " or ");
  fail(ErrorCode::invalid_argument, "{} takes {}, not '{}'", flag, choices, text);
}

unsigned permissions_of(const std::string& text) {
  const char* const end = text.data() + text.size();
  unsigned mode = 0;
  const auto parsed = std::from_chars(text.data(), end, mode, 8);
  if (parsed.ec == std::errc() && parsed.ptr == end && mode <= 0777) return mode;
  fail(ErrorCode::invalid_argument, "-a takes octal permissions such as 770, not '{}'", text);
}

}  // namespace

void ServerArguments::declare(Arguments& arguments) {
  arguments.option("--durability", "MODE", durability_,
                   "epoch (the default): a crash loses about 64 ms; sync: replies wait for the disk");
  arguments.option("-p,--port", "N", port_, "The TCP port: 11211 by default; 0 takes a free one");
  arguments.option("-l,--listen", "HOSTS", listen_, "HOST[:PORT], with commas between: 127.0.0.1 by default");
  arguments.option("-s,--unix-socket", "PATH", socket_path_, "Listen on a Unix socket, and not on TCP");
  arguments.option("-a,--unix-mask", "MODE", socket_mode_, "The socket's permissions: 700 by default");
  arguments.option("-m,--memory-limit", "MIB", memory_limit_,
                   "Memory for items: as last time, or 64 at first");
  arguments.flag("-M,--disable-evictions", disables_evictions_,
                 "When memory is full, refuse and do not evict");
  arguments.option("-I,--max-item-size", "SIZE", max_item_size_, "The largest item: 1m by default");
  arguments.option("-t,--threads", "N", threads_, "Worker threads: one a core by default, up to 4");
  arguments.option("-c,--conn-limit", "N", max_connections_, "The most connections at once: 1024 by default");
  arguments.option("-b,--listen-backlog", "N", backlog_, "Connections that may queue: 1024 by default");
  arguments.option("-B,--protocol", "NAME", protocol_, "auto (the default), ascii or binary");
  arguments.option("-U,--udp-port", "0", udp_port_, "Only 0: there is no UDP");
  arguments.option("-u,--user", "NAME", user_,
                   "If started as root, become this user before opening the heap");
  arguments.flag("-F,--disable-flush-all", disables_flush_, "Refuse flush_all");
  arguments.flag("-X,--disable-dumping", disables_dump_, "Refuse the commands that list keys");
  arguments.flag("-A,--enable-shutdown", enables_shutdown_, "Accept the shutdown command");
  arguments.flag("-v,--verbose", is_verbose_, "Log each connection");
}

server::Settings ServerArguments::settings() const {
  server::Settings settings;
  choose_addresses(settings);
  choose_sizes(settings);
  const std::uint64_t cores =
      std::clamp<std::uint64_t>(std::thread::hardware_concurrency(), 1, default_threads);
  settings.threads = static_cast<unsigned>(in_range("-t", threads_.value_or(cores), 1, 256));
  settings.max_connections = in_range("-c", max_connections_, 1, 1'000'000);
  settings.backlog = static_cast<int>(in_range("-b", backlog_, 1, 1'000'000));
  settings.protocols = one_of<server::Protocols>("-B", protocol_, {"auto", "ascii", "binary"});
  settings.durability =
      one_of<server::Durability>("--durability", durability_.value_or("epoch"), {"epoch", "sync"});
  settings.evicts = !disables_evictions_;
  settings.allows_flush = !disables_flush_;
  settings.allows_dump = !disables_dump_;
  settings.allows_shutdown = enables_shutdown_;
  settings.verbosity = is_verbose_ ? 1 : 0;
  return settings;
}

void ServerArguments::choose_addresses(server::Settings& settings) const {
  if (udp_port_ != 0) fail(ErrorCode::unsupported, "this server has no UDP. Leave -U out, or pass -U 0");
  settings.port = static_cast<std::uint16_t>(in_range("-p", port_.value_or(settings.port), 0, UINT16_MAX));
  settings.socket_path = socket_path_;
  settings.socket_mode = permissions_of(socket_mode_);
  if (listen_.empty()) return;
  settings.addresses.clear();
  for (const std::string& list : listen_) {
    std::istringstream hosts(list + ",");
    for (std::string host; std::getline(hosts, host, ',');) settings.addresses.push_back(host);
  }
}

void ServerArguments::choose_sizes(server::Settings& settings) const {
  settings.max_item_bytes = size_in_range("-I", max_item_size_, "B", kib, gib);
  settings.prefers_stored_limit = !memory_limit_;
  if (memory_limit_) {
    settings.memory_limit_bytes = size_in_range("-m", *memory_limit_, "MiB", mib, largest_max_size_bytes);
    server::require_room_for_an_item(settings.max_item_bytes, settings.memory_limit_bytes);
  }
}

}  // namespace perdure::cli
