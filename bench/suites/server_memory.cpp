// Memory for each item, against memcached.

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <map>

#include "harness/statistics.hpp"
#include "harness/usage.hpp"
#include "suites/server_lineup.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

struct ServerMemory {
  std::uint64_t empty_bytes = 0;
  std::uint64_t idle_bytes = 0;
  std::uint64_t peak_bytes = 0;
};

/// Stores every item twice, since a cache that has replaced items may hold more than a new one.
ServerMemory fill_and_watch(const Server& server, double idle_seconds) {
  ServerClient client(server);
  client.settle();
  ServerMemory memory{.empty_bytes = anonymous_memory_bytes(server.id())};
  std::future<void> filling = std::async(std::launch::async, [&] {
    client.load(server.setup().items);
    client.load(server.setup().items);
    sleep_seconds(idle_seconds);
  });
  do {
    server.check_running();
    memory.peak_bytes = std::max(memory.peak_bytes, anonymous_memory_bytes(server.id()));
  } while (filling.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready);
  filling.get();
  memory.idle_bytes = anonymous_memory_bytes(server.id());
  memory.peak_bytes = std::max(memory.peak_bytes, memory.idle_bytes);
  return memory;
}

/// Medians over fresh servers.
struct ItemCost {
  double empty_mib = 0;
  double idle_bytes = 0;
  double peak_bytes = 0;
};

ItemCost measure_item_cost(const std::string& name, const ServerSetup& setup, const Settings& settings) {
  std::vector<double> empty_mib;
  std::vector<double> idle_bytes;
  std::vector<double> peak_bytes;
  for (unsigned round = 0; round < settings.rounds.value_or(1); ++round) {
    const Server server(name, setup);
    const ServerMemory memory = in_child(name, [&] { return fill_and_watch(server, settings.seconds(1)); });
    const auto per_item = [&](std::uint64_t bytes) {
      return (static_cast<double>(bytes) - static_cast<double>(memory.empty_bytes)) /
             static_cast<double>(setup.items);
    };
    empty_mib.push_back(to_mib(memory.empty_bytes));
    idle_bytes.push_back(per_item(memory.idle_bytes));
    peak_bytes.push_back(per_item(memory.peak_bytes));
  }
  return {quantile(empty_mib, 0.5), quantile(idle_bytes, 0.5), quantile(peak_bytes, 0.5)};
}

void compare_item_costs(ValueSizes sizes, const Settings& settings, Table& table, Report& report) {
  ServerSetup setup = server_setup(settings, sizes, item_key_bytes + 256);
  setup.saves_memory = true;
  const auto names = settings.chosen_systems({"perdure", "memcached"}, {"perdure-none"});
  std::map<std::string, ItemCost> costs;
  for (const std::string& name : names) {
    show_progress(fmt::format("server_memory: {}, value bytes: {}", name, sizes.name()));
    costs[name] = measure_item_cost(name, setup, settings);
  }
  for (const std::string& name : names) {
    const ItemCost& cost = costs.at(name);
    const bool compared = name != "perdure" && costs.contains("perdure");
    const double ratio = compared ? costs.at("perdure").idle_bytes / cost.idle_bytes : 0;
    table.rows.push_back({{"value_bytes", sizes.name()},
                          {"items", setup.items},
                          {"system", name},
                          {"empty_mib", cost.empty_mib},
                          {"item_bytes", cost.idle_bytes},
                          {"ratio", compared ? Value(ratio) : Value()},
                          {"peak_item_bytes", cost.peak_bytes}});
    if (!compared || name != "memcached") continue;
    report.require_at_most(
        fmt::format("Server memory an item, value bytes: {}, against memcached", sizes.name()), ratio, 1.1);
  }
}

}  // namespace

void run_server_memory(const Settings& settings, Report& report) {
  Table table{"server_memory",
              "anonymous memory above the empty server's; ratio is perdure's over the row's"};
  for (const unsigned bytes : settings.value_bytes_or({16, usual_value_bytes, 256, 1024})) {
    compare_item_costs(ValueSizes(bytes), settings, table, report);
  }
  if (settings.value_bytes.empty()) compare_item_costs(ValueSizes::mixed(), settings, table, report);
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
