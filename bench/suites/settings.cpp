#include "suites/settings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace perdure::bench {
namespace {

bool passes(const std::vector<std::string>& filter, const std::string& name) {
  return filter.empty() || std::find(filter.begin(), filter.end(), name) != filter.end();
}

template <class T>
Value listed(const std::vector<T>& filter) {
  if (filter.empty()) return {};
  return fmt::format("{}", fmt::join(filter, ","));
}

}  // namespace

std::vector<std::string> chosen_among(std::span<const char* const> names,
                                      const std::vector<std::string>& filter) {
  std::vector<std::string> chosen(names.begin(), names.end());
  std::erase_if(chosen, [&](const std::string& name) { return !passes(filter, name); });
  return chosen;
}

Settings Settings::quick() {
  Settings settings;
  settings.heap_options = "epoch=4ms,fold_at=256KiB";
  settings.keys = 20'000;
  settings.scale_keys = 200'000;
  settings.recovery_heap_bytes = std::uint64_t{8} << 20;
  settings.booking_rows = 256;
  settings.incll_keys = 2'000;
  settings.server_keys = 10'000;
  settings.cluster_keys = 1'000;
  settings.catch_up_mib = 4;
  settings.process_mib = 8;
  settings.snapshot_bytes = std::uint64_t{5} << 20;
  settings.time_scale = 0.005;
  settings.rounds = 1;
  return settings;
}

std::uint64_t Settings::small_keys() const { return std::min<std::uint64_t>(keys, 1'000'000); }

std::vector<std::string> Settings::chosen_systems(const std::vector<std::string>& usual,
                                                  const std::vector<std::string>& on_request) const {
  std::vector<std::string> chosen = usual;
  if (!systems.empty()) chosen.insert(chosen.end(), on_request.begin(), on_request.end());
  std::erase_if(chosen, [&](const std::string& name) { return !passes(systems, name); });
  return chosen;
}

bool Settings::includes(Workload workload) const { return passes(workloads, {workload.letter}); }

bool Settings::includes_part(const std::string& part) const {
  return parts.empty() ? part != "control" : passes(parts, part);
}

std::vector<Distribution> Settings::chosen_distributions() const {
  std::vector chosen{Distribution::uniform, Distribution::zipfian};
  std::erase_if(chosen, [&](Distribution one) { return !passes(distributions, name_of(one)); });
  return chosen;
}

std::vector<unsigned> Settings::threads_or(const std::vector<unsigned>& usual) const {
  return threads.empty() ? usual : threads;
}

std::vector<unsigned> Settings::write_percents_or(const std::vector<unsigned>& usual) const {
  return write_percents.empty() ? usual : write_percents;
}

std::vector<unsigned> Settings::depths_or(const std::vector<unsigned>& usual) const {
  return depths.empty() ? usual : depths;
}

std::vector<unsigned> Settings::value_bytes_or(const std::vector<unsigned>& usual) const {
  return value_bytes.empty() ? usual : value_bytes;
}

Facts Settings::facts() const {
  return {
      {"directory", directory.string()},
      {"memory_directory", memory_directory.string()},
      {"heap_options", heap_options.empty() ? Value() : Value(heap_options)},
      {"keys", keys},
      {"scale_keys", scale_keys},
      {"recovery_heap_mib", recovery_heap_bytes >> 20},
      {"booking_rows", booking_rows},
      {"incll_keys", incll_keys},
      {"snapshot_mib", snapshot_bytes >> 20},
      {"server_keys", server_keys},
      {"server_threads", std::uint64_t{server_threads}},
      {"server_reads", plain_get ? "get" : "mg"},
      {"cluster_keys", cluster_keys},
      {"catch_up_mib", catch_up_mib},
      {"process_mib", process_mib},
      {"member_options", member_options.empty() ? Value() : Value(member_options)},
      {"clients", clients ? Value(std::uint64_t{*clients}) : Value()},
      {"time_scale", time_scale},
      {"rounds", rounds ? Value(std::uint64_t{*rounds}) : Value()},
      {"systems", listed(systems)},
      {"workloads", listed(workloads)},
      {"distributions", listed(distributions)},
      {"structures", listed(structures)},
      {"isolations", listed(isolations)},
      {"domains", listed(domains)},
      {"parts", listed(parts)},
      {"threads", listed(threads)},
      {"write_percents", listed(write_percents)},
      {"depths", listed(depths)},
      {"value_bytes", listed(value_bytes)},
      {"intervals_ms", listed(intervals_ms)},
  };
}

}  // namespace perdure::bench
