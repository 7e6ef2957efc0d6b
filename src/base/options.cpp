#include "base/options.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/error.hpp"

namespace perdure {
namespace {

using std::chrono::microseconds;
using std::chrono::nanoseconds;

constexpr microseconds shortest_epoch{100};
constexpr microseconds longest_duration = std::chrono::hours(24 * 365);
constexpr nanoseconds longest_fence_delay = std::chrono::milliseconds(1);
constexpr std::uint64_t smallest_fold_at_bytes = 4 * kib;

// Each list is in the order of its enum.
constexpr std::array<std::string_view, 5> engines = {"checkpoint", "redo", "undo", "incll", "clobber"};
constexpr std::array<std::string_view, 5> media = {"file", "sim", "dax", "dax-emulated", "sim-dax"};
constexpr std::array<std::string_view, 6> write_backs = {"auto",    "clwb", "clflushopt",
                                                         "clflush", "cvap", "cvac"};
constexpr std::array<std::string_view, 3> domains = {"auto", "memory", "caches"};
constexpr std::array<std::string_view, 3> trackers = {"auto", "userfaultfd", "compare"};
constexpr std::array<std::string_view, 2> granularities = {"line", "word"};
constexpr std::array<std::string_view, 2> recoveries = {"lazy", "eager"};
constexpr std::array<std::string_view, 2> durabilities = {"full", "none"};

struct Key {
  std::string_view name;
  void (*apply)(Options&, const Setting&);
};

constexpr std::array<Key, 23> keys = {{
    {"address", [](Options& o,
                   const Setting& s) { o.address = s.as_whole_number("an address such as 0x200000000000"); }},
    {"create", [](Options& o, const Setting& s) { o.create = s.as_switch(); }},
    {"domain", [](Options& o, const Setting& s) { s.choose(o.domain, domains); }},
    {"durability", [](Options& o, const Setting& s) { s.choose(o.durability, durabilities); }},
    {"engine", [](Options& o, const Setting& s) { s.choose(o.engine.emplace(), engines); }},
    {"epoch",
     [](Options& o, const Setting& s) {
       o.epoch.reset();
       if (!s.is("manual")) o.epoch = s.as_duration("a time such as 64ms, or manual");
     }},
    {"fence_delay", [](Options& o, const Setting& s) { o.fence_delay = s.as_delay(); }},
    {"fold_at", [](Options& o, const Setting& s) { o.fold_at_bytes = s.as_size(); }},
    {"granularity", [](Options& o, const Setting& s) { s.choose(o.granularity, granularities); }},
    {"huge_pages", [](Options& o, const Setting& s) { o.huge_pages = s.as_switch(); }},
    {"lock_wait", [](Options& o, const Setting& s) { o.lock_wait = s.as_duration("a time such as 5s"); }},
    {"max_size", [](Options& o, const Setting& s) { o.max_size_bytes = s.as_size(); }},
    {"medium", [](Options& o, const Setting& s) { s.choose(o.medium, media); }},
    {"member", [](Options& o, const Setting& s) { o.member = s.as_switch(); }},
    {"network_fs", [](Options& o, const Setting& s) { o.network_fs = s.as_switch(); }},
    {"in_line_logs", [](Options& o, const Setting& s) { o.in_line_logs = s.as_switch(); }},
    {"non_temporal", [](Options& o, const Setting& s) { o.non_temporal = s.as_switch(); }},
    {"prefault", [](Options& o, const Setting& s) { o.prefault_bytes = s.as_size(); }},
    {"readonly", [](Options& o, const Setting& s) { o.readonly = s.as_switch(); }},
    {"recovery", [](Options& o, const Setting& s) { s.choose(o.recovery, recoveries); }},
    {"tracker", [](Options& o, const Setting& s) { s.choose(o.tracker, trackers); }},
    {"verify_writes", [](Options& o, const Setting& s) { o.verify_writes = s.as_switch(); }},
    {"write_back", [](Options& o, const Setting& s) { s.choose(o.write_back, write_backs); }},
}};

void require(bool holds, std::string_view rule) {
  if (!holds) fail(ErrorCode::invalid_argument, "bad option: {}", rule);
}

}  // namespace

void apply(Options& options, const Setting& setting, std::span<const std::string_view> other_keys) {
  const auto key = std::ranges::find(keys, setting.key(), &Key::name);
  if (key != keys.end()) return key->apply(options, setting);
  std::vector<std::string_view> known(other_keys.begin(), other_keys.end());
  std::ranges::transform(keys, std::back_inserter(known), &Key::name);
  setting.refuse_key(known);
}

Options Options::parse(std::string_view text) {
  Options options;
  for (const Setting& setting : split_settings(text)) apply(options, setting);
  validate(options);
  return options;
}

void validate(const Options& options) {
  require(!options.epoch || (*options.epoch >= shortest_epoch && *options.epoch <= longest_duration),
          "epoch must be from 100us to a year, or manual");
  require(options.lock_wait.count() >= 0 && options.lock_wait <= longest_duration,
          "lock_wait must be from 0 to a year");
  require(options.fence_delay.count() >= 0 && options.fence_delay <= longest_fence_delay,
          "fence_delay must be from 0 to 1ms");
  require(options.max_size_bytes == 0 || (options.max_size_bytes >= smallest_max_size_bytes &&
                                          options.max_size_bytes <= largest_max_size_bytes),
          "max_size must be from 8MiB to 2TiB");
  require(options.address % address_granule_bytes == 0 && options.address < address_limit,
          "address must be a multiple of 1 GiB (0x40000000) below 2^48");
  require(options.fold_at_bytes == 0 || (options.fold_at_bytes >= smallest_fold_at_bytes &&
                                         options.fold_at_bytes <= largest_max_size_bytes),
          "fold_at must be from 4KiB to 2TiB");
  const bool is_volatile = options.durability == Options::Durability::none;
  require(!is_volatile || !options.readonly, "readonly has nothing to read with durability=none");
  require(!is_volatile || !options.verify_writes,
          "verify_writes needs the tracking that durability=none stops");
}

std::string_view name_of(Options::Engine engine) { return engines.at(static_cast<std::size_t>(engine)); }
std::string_view name_of(Options::Medium medium) { return media.at(static_cast<std::size_t>(medium)); }
std::string_view name_of(Options::WriteBack instruction) {
  return write_backs.at(static_cast<std::size_t>(instruction));
}
std::string_view name_of(Options::Domain domain) { return domains.at(static_cast<std::size_t>(domain)); }
std::string_view name_of(Options::Tracker tracker) { return trackers.at(static_cast<std::size_t>(tracker)); }

}  // namespace perdure
