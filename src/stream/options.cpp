#include "stream/options.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/options.hpp"

namespace perdure {
namespace {

std::int64_t version_count(const Setting& setting, bool allows_all) {
  if (allows_all && setting.is("all")) return StoreOptions::all_versions;
  const std::string_view expected = allows_all ? "a number from 1, or all" : "a number from 1";
  const std::uint64_t count = setting.as_whole_number(expected);
  if (count == 0) setting.refuse(expected);
  return static_cast<std::int64_t>(std::min<std::uint64_t>(count, StoreOptions::all_versions));
}

void as_for_a_heap(StoreOptions& options, const Setting& setting) { apply(options.shared, setting); }

struct StoreKey {
  std::string_view name;
  void (*apply)(StoreOptions&, const Setting&);
};

constexpr std::array<StoreKey, 22> store_keys = {{
    {"archive", [](StoreOptions& o, const Setting& s) { o.archive = s.as_text("a directory"); }},
    {"archive_every", [](StoreOptions& o, const Setting& s) { o.archive_every = version_count(s, false); }},
    {"archive_keep", [](StoreOptions& o, const Setting& s) { o.archive_keep = version_count(s, true); }},
    {"bandwidth", [](StoreOptions& o, const Setting& s) { o.bandwidth_bytes = s.as_size(); }},
    {"create", as_for_a_heap},
    {"delta", [](StoreOptions& o, const Setting& s) { o.delta = s.as_switch(); }},
    {"direct", [](StoreOptions& o, const Setting& s) { o.direct = s.as_switch(); }},
    {"domain", as_for_a_heap},
    {"fence_delay", as_for_a_heap},
    {"keep", [](StoreOptions& o, const Setting& s) { o.keep = version_count(s, true); }},
    {"lock_wait", as_for_a_heap},
    {"medium", as_for_a_heap},
    {"mirror_dir", [](StoreOptions& o, const Setting& s) { o.mirror_dir = s.as_text("a directory"); }},
    {"network_fs", as_for_a_heap},
    {"non_temporal", as_for_a_heap},
    {"precopy", [](StoreOptions& o, const Setting& s) { o.precopy = s.as_switch(); }},
    {"readonly", as_for_a_heap},
    {"segment", [](StoreOptions& o, const Setting& s) { o.segment_bytes = s.as_size(); }},
    {"stage", [](StoreOptions& o, const Setting& s) { o.stage_bytes = s.as_size(); }},
    {"token", [](StoreOptions& o, const Setting& s) { o.token = s.as_text("a secret"); }},
    {"tracker", as_for_a_heap},
    {"write_back", as_for_a_heap},
}};

}  // namespace

StoreOptions StoreOptions::parse(std::string_view text) {
  StoreOptions options;
  for (const Setting& setting : split_settings(text)) {
    const auto key = std::ranges::find(store_keys, setting.key(), &StoreKey::name);
    if (key == store_keys.end()) {
      std::vector<std::string_view> known;
      std::ranges::transform(store_keys, std::back_inserter(known), &StoreKey::name);
      setting.refuse_key(known);
    }
    key->apply(options, setting);
  }
  stream::validate(options);
  return options;
}

void stream::validate(const StoreOptions& options) {
  const auto require = [](bool holds, std::string_view rule) {
    if (!holds) fail(ErrorCode::invalid_argument, "bad option: {}", rule);
  };
  perdure::validate(options.shared);
  require(options.keep >= 1 && options.archive_keep >= 1 && options.archive_every >= 1,
          "keep, archive_keep and archive_every start at 1");
  require(options.segment_bytes >= 8 * kib && options.segment_bytes <= tib,
          "segment must be from 8KiB to 1TiB");
  require(options.stage_bytes == 0 || (options.stage_bytes >= block_bytes && options.stage_bytes <= tib),
          "stage must be from 4KiB to 1TiB, or 0");
  require(options.bandwidth_bytes == 0 || options.bandwidth_bytes >= 64 * kib,
          "bandwidth must be 64KiB or more, or 0");
}

}  // namespace perdure
