// Throughput of the ordered map against its own volatile form and against the peers.

#include <fmt/core.h>

#include "suites/lineup.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

/// A workload, a distribution and a number of threads.
class Cell {
 public:
  Cell(const Settings& settings, const Turn& turn) : settings_(settings), turn_(turn) {}

  [[nodiscard]] std::string name() const {
    return fmt::format("YCSB {} {}", turn_.workload.letter, name_of(turn_.distribution));
  }

  [[nodiscard]] std::optional<Turn> schedule(const std::string& system, unsigned round,
                                             const Results& so_far) const {
    if (system.starts_with("lmdb") || system == "rocksdb") {
      // These differ from Perdure by multiples, which few rounds can show.
      if (round >= std::min(rounds(), is('A') ? 3U : 2U)) return std::nullopt;
      return lasting(is('A') ? 0.7 : 0.3);
    }
    if (system == "perdure-word" && !is('A')) return std::nullopt;
    const bool in_main_pair = system == "perdure" || system == "perdure-none";
    if (round >= rounds() && !(in_main_pair && awaits_fold(so_far))) return std::nullopt;
    if (!is('A')) return lasting(short_turn_seconds);
    Turn turn = lasting(1);
    if (system == "perdure") turn.fold_wait_seconds = settings_.seconds(10);
    return turn;
  }

  void add_rows(const Results& results, Table& table) const {
    for (const Series& series : results.series) {
      Facts row{{"workload", std::string{turn_.workload.letter}},
                {"distribution", name_of(turn_.distribution)},
                {"threads", std::uint64_t{turn_.threads}}};
      append_comparison(row, series, results.find("perdure"));
      double throttled_seconds = 0;
      for (const TurnResult& turn : series.turns) throttled_seconds += turn.heap.throttled_seconds;
      const bool has_log = series.system == "perdure" || series.system == "perdure-word";
      row.emplace_back("folds", has_log ? Value(series.folds()) : Value());
      row.emplace_back("throttled_s", has_log ? Value(throttled_seconds) : Value());
      table.rows.push_back(std::move(row));
    }
  }

  void add_targets(const Results& results, Report& report) const {
    if (!has_targets()) return;
    const auto require = [&](const char* rival, const std::vector<std::string>& systems, double limit) {
      if (const auto ratio = ratio_to_fastest(results, "perdure", systems)) {
        report.require_at_least(fmt::format("{}, against {}", name(), rival), *ratio, limit);
      }
    };
    require("durability=none", {"perdure-none"}, is('A') ? 0.90 : 0.97);
    if (!is('A')) return;
    require("absl::btree_map", {"absl", "absl-malloc"}, 0.85);
    require("LMDB", {"lmdb", "lmdb-writemap"}, 10);
    require("RocksDB", {"rocksdb"}, 10);
  }

 private:
  static constexpr double short_turn_seconds = 0.25;

  [[nodiscard]] bool is(char letter) const { return turn_.workload.letter == letter; }
  [[nodiscard]] bool has_targets() const { return turn_.threads == 1 && !is('E'); }

  [[nodiscard]] unsigned rounds() const {
    if (is('A')) return settings_.rounds.value_or(has_targets() ? 5 : 3);
    return settings_.rounds.value_or(has_targets() ? 15 : 5);
  }

  [[nodiscard]] Turn lasting(double seconds) const {
    Turn turn = turn_;
    turn.seconds = settings_.seconds(seconds);
    return turn;
  }

  /// B fills the log too slowly for a turn to span a fold cycle, so its rounds go on until they do.
  [[nodiscard]] bool awaits_fold(const Results& so_far) const {
    constexpr std::size_t max_rounds = 120;
    const Series* perdure = so_far.find("perdure");
    if (!is('B') || !has_targets() || settings_.rounds || perdure == nullptr) return false;
    return perdure->turns.size() < max_rounds && perdure->folds() == 0;
  }

  const Settings& settings_;
  Turn turn_;
};

}  // namespace

void run_ycsb(const Settings& settings, Report& report) {
  const auto systems = settings.chosen_systems(
      {"perdure-none", "perdure", "absl", "perdure-word", "lmdb", "lmdb-writemap", "rocksdb"},
      {"absl-malloc"});
  Lineup lineup("ycsb", systems, settings.keys, Commits::each_epoch, settings, report);
  Table table{"ycsb", "ratio is perdure's rate over the row's: the median round, its quartiles, and overall"};
  // Reads come first, while the peers are freshly compacted. E comes last, since it adds keys.
  for (const Workload workload : {ycsb_c, ycsb_b, ycsb_a, ycsb_e}) {
    if (!settings.includes(workload)) continue;
    for (const unsigned threads : settings.threads_or({1, 2})) {
      for (const Distribution distribution : settings.chosen_distributions()) {
        const Cell cell(settings, {.workload = workload, .distribution = distribution, .threads = threads});
        show_progress(fmt::format("{}, threads: {}", cell.name(), threads));
        const Results results = lineup.run(std::bind_front(&Cell::schedule, &cell));
        cell.add_rows(results, table);
        cell.add_targets(results, report);
      }
    }
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
