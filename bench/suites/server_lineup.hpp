#pragma once

// What the suites that compare servers have in common.

#include <list>
#include <string>
#include <vector>

#include "harness/contest.hpp"
#include "harness/report.hpp"
#include "servers/client.hpp"
#include "suites/settings.hpp"

namespace perdure::bench {

/// The size that targets apply to.
inline constexpr unsigned usual_value_bytes = 64;

/// For `--server-keys` items, or for fewer if they are larger than `full_count_item_bytes`.
ServerSetup server_setup(const Settings& settings, ValueSizes sizes,
                         double full_count_item_bytes = item_key_bytes + usual_value_bytes);

/// A mix of gets and sets of keys that are chosen uniformly.
Turn server_turn(unsigned write_percent, Traffic traffic, double seconds);

/// Turns in which Perdure goes on until a fold ends, so that they cover whole fold cycles.
Contest::Schedule whole_fold_cycles(const Settings& settings, Turn turn, unsigned rounds);

/// Turns of a fixed length, for a log that fills too slowly for that. Unless `--rounds` is given, more rounds
/// follow until a fold has ended, up to `max_rounds`.
Contest::Schedule rounds_until_fold(const Settings& settings, const Turn& turn, unsigned rounds,
                                    unsigned max_rounds);

/// One figure of each of a series' turns.
template <class Figure>
std::vector<double> by_round(const Series& series, Figure figure) {
  std::vector<double> figures;
  figures.reserve(series.turns.size());
  for (const TurnResult& turn : series.turns) figures.push_back(figure(turn));
  return figures;
}

/// CPU time for a request. Over all turns, since a median would miss a fold that only one turn had.
double cpu_us_per_request(const Series& series, double ServerFigures::* spent = &ServerFigures::cpu_seconds);

/// The cell for a `folds` column.
Value folds_of(const Series& series);

/// Servers, loaded and ready for turns.
class ServerLineup {
 public:
  /// Reports each server's version and flags as the facts `NAME_systems`.
  ServerLineup(const std::string& name, const std::vector<std::string>& servers, const ServerSetup& setup,
               Report& report);

  Results run(const Contest::Schedule& schedule, const Contest::Schedule& warm_up = {}) {
    return contest_.run(schedule, warm_up);
  }

 private:
  std::list<Server> servers_;  // They outlive their clients.
  Contest contest_;
};

}  // namespace perdure::bench
