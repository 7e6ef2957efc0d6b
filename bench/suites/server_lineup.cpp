#include "suites/server_lineup.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace perdure::bench {

ServerSetup server_setup(const Settings& settings, ValueSizes sizes, double full_count_item_bytes) {
  const double share = std::min(1.0, full_count_item_bytes / sizes.mean_item_bytes());
  const auto items = static_cast<std::uint64_t>(share * static_cast<double>(settings.server_keys));
  return {.directory = settings.directory,
          .perdure_program = settings.server_program,
          .heap_options = settings.heap_options,
          .threads = settings.server_threads,
          .protocol = settings.plain_get ? Protocol::text : Protocol::meta,
          .items = std::max<std::uint64_t>(items, 100),
          .sizes = sizes};
}

Turn server_turn(unsigned write_percent, Traffic traffic, double seconds) {
  return {.workload = {.write_percent = write_percent}, .seconds = seconds, .traffic = traffic};
}

Contest::Schedule whole_fold_cycles(const Settings& settings, Turn turn, unsigned rounds) {
  turn.fold_wait_seconds = settings.seconds(30);
  rounds = settings.rounds.value_or(rounds);
  return [=](const std::string&, unsigned round, const Results&) {
    return round < rounds ? std::optional(turn) : std::nullopt;
  };
}

Contest::Schedule rounds_until_fold(const Settings& settings, const Turn& turn, unsigned rounds,
                                    unsigned max_rounds) {
  rounds = settings.rounds.value_or(rounds);
  max_rounds = settings.rounds.value_or(max_rounds);
  return [=](const std::string&, unsigned round, const Results& so_far) {
    const Series* perdure = so_far.find("perdure");
    const bool awaits_fold = perdure != nullptr && perdure->folds() == 0 && turn.workload.write_percent > 0;
    return round < (awaits_fold ? max_rounds : rounds) ? std::optional(turn) : std::nullopt;
  };
}

double cpu_us_per_request(const Series& series, double ServerFigures::* spent) {
  double cpu_seconds = 0;
  std::uint64_t requests = 0;
  for (const TurnResult& turn : series.turns) {
    cpu_seconds += turn.server.*spent;
    requests += turn.operations;
  }
  return cpu_seconds * 1e6 / static_cast<double>(requests);
}

Value folds_of(const Series& series) { return series.system == "perdure" ? Value(series.folds()) : Value(); }

ServerLineup::ServerLineup(const std::string& name, const std::vector<std::string>& servers,
                           const ServerSetup& setup, Report& report) {
  Facts descriptions;
  for (const std::string& system : servers) {
    show_progress(fmt::format("{}: loading {} items into {}", name, setup.items, system));
    const Server& server = servers_.emplace_back(system, setup);
    const auto make = [&] { return std::make_unique<ServerClient>(server); };
    descriptions.emplace_back(system, contest_.add(system, make, setup.items));
  }
  if (!servers.empty()) report.add_facts(name + "_systems", std::move(descriptions));
}

}  // namespace perdure::bench
