#include "suites/lineup.hpp"

#include <fmt/core.h>

#include "harness/statistics.hpp"
#include "systems/catalog.hpp"

namespace perdure::bench {

Lineup::Lineup(const std::string& suite, const std::vector<std::string>& systems, std::uint64_t keys,
               Commits commits, const Settings& settings, Report& report)
    : directory_(settings.directory) {
  Facts descriptions;
  for (const std::string& name : systems) {
    show_progress(fmt::format("{}: loading {} keys into {}", suite, keys, name));
    const auto make = [&] { return make_system(name, directory_.path(), settings.heap_options, commits); };
    descriptions.emplace_back(name, contest_.add(name, make, keys));
  }
  if (!systems.empty()) report.add_facts(suite + "_systems", std::move(descriptions));
}

void append_ratio(Facts& row, const Series& series, const Series* subject, const Series* base) {
  const bool compared = subject != nullptr && base != nullptr && subject != base;
  const Spread ratio = compared ? paired_ratio(subject->rates(), base->rates()) : Spread{};
  const auto if_compared = [&](double figure) { return compared ? Value(figure) : Value(); };
  row.insert(row.end(),
             {
                 {"system", series.system},
                 {"ops_per_s", spread_of(series.rates()).median},
                 {"ratio", if_compared(ratio.median)},
                 {"q1", if_compared(ratio.low)},
                 {"q3", if_compared(ratio.high)},
                 {"overall", compared ? Value(subject->overall_rate() / base->overall_rate()) : Value()},
                 {"rounds", std::uint64_t{series.turns.size()}},
                 {"round_ops_per_s", series.rates()},
             });
}

std::optional<double> ratio_to_fastest(const Results& results, const std::string& subject,
                                       const std::vector<std::string>& rivals) {
  const Series* ours = results.find(subject);
  std::optional<double> lowest;
  for (const std::string& rival : rivals) {
    const Series* theirs = results.find(rival);
    if (ours == nullptr || theirs == nullptr) continue;
    const double ratio = paired_ratio(ours->rates(), theirs->rates()).median;
    if (!lowest || ratio < *lowest) lowest = ratio;
  }
  return lowest;
}

}  // namespace perdure::bench
