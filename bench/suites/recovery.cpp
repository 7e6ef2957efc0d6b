// The time from `Heap::open` to a map's first answer, in a fresh process.

#include <fmt/core.h>

#include <algorithm>

#include "harness/child.hpp"
#include "harness/clock.hpp"
#include "harness/files.hpp"
#include "harness/statistics.hpp"
#include "suites/suites.hpp"
#include "systems/catalog.hpp"
#include "systems/perdure_map.hpp"

namespace perdure::bench {
namespace {

enum class Cache { warm, cold };

struct Trials {
  std::vector<double> answer_ms;
  std::vector<double> log_mib;
};

class RecoveryBench {
 public:
  explicit RecoveryBench(const Settings& settings) : settings_(settings), directory_(settings.directory) {
    show_progress("recovery: loading");
    keys_ = in_child("perdure", [&] { return load(); });
  }

  Trials after_clean_close(Cache cache) {
    Trials trials;
    for (unsigned trial = 0; trial < settings_.rounds.value_or(5); ++trial) {
      const Answer answer = time_first_answer(cache, /*expect_clean=*/true);
      trials.answer_ms.push_back(answer.ms);
      trials.log_mib.push_back(to_mib(answer.log_bytes));
    }
    return trials;
  }

  /// Crashes at even steps of the fold cycle. The last is late in the fold, when the log is longest.
  Trials after_crash(Cache cache) {
    if (peak_log_bytes_ == 0) peak_log_bytes_ = crash_writer(UINT64_MAX, 1).peak_bytes;
    const unsigned moments = settings_.rounds.value_or(cache == Cache::warm ? 4 : 2);
    Trials trials;
    for (unsigned moment = 1; moment <= moments; ++moment) {
      const LogSize log = crash_writer(peak_log_bytes_ * 95 / 100 * moment / moments, 3);
      trials.log_mib.push_back(to_mib(log.last_bytes));
      trials.answer_ms.push_back(time_first_answer(cache, /*expect_clean=*/false).ms);
    }
    return trials;
  }

  [[nodiscard]] std::uint64_t keys() const { return keys_; }

 private:
  struct Answer {
    double ms = 0;
    std::uint64_t log_bytes = 0;
  };

  struct LogSize {
    std::uint64_t last_bytes = 0;
    std::uint64_t peak_bytes = 0;
  };

  [[nodiscard]] std::filesystem::path path() const { return directory_.path() / "heap"; }

  /// Returns how many keys fill the heap. It is closed as a program would leave it, without compacting.
  [[nodiscard]] std::uint64_t load() const {
    PerdureMap map(path(), settings_.heap_options);
    std::uint64_t keys = 0;
    do {
      map.grow_to(keys += 10'000);
    } while (map.heap().stats().heap_bytes < settings_.recovery_heap_bytes);
    map.heap().close();
    return keys;
  }

  /// Starts from an empty log, updates at full speed, and is killed mid-stride once the log has `log_bytes`,
  /// or else when `max_folds` have ended.
  LogSize crash_writer(std::uint64_t log_bytes, std::uint64_t max_folds) {
    const Turn turn{.workload = updates_only, .threads = settings_.threads_or({1}).back(), .seed = ++seed_};
    Child writer("perdure", [&](Channel& parent) {
      PerdureMap map(path(), join_options(settings_.heap_options, "recovery=eager"), keys_);
      map.heap().compact();
      const std::uint64_t last_fold = map.heap().stats().folds + max_folds;
      const Stopwatch watch;
      LogSize log;
      map.run_until(turn, [&] {
        const Stats stats = map.heap().stats();
        log = {stats.log_bytes, std::max(log.peak_bytes, stats.log_bytes)};
        if (stats.log_bytes == 0) return false;  // A fold has just ended, and left nothing to recover.
        const bool out_of_time = watch.seconds() > settings_.seconds(60);
        if (stats.log_bytes >= log_bytes || stats.folds >= last_fold || out_of_time) parent.send(log);
        return false;
      });
    });
    return writer.channel().receive<LogSize>();
  }

  Answer time_first_answer(Cache cache, bool expect_clean) {
    cache == Cache::warm ? warm_page_cache(path()) : evict_from_page_cache(path());
    const std::uint64_t index = scramble(++seed_) % keys_;
    Child reader("perdure", [&](Channel& parent) {
      const Stopwatch watch;
      PerdureMap map(path(), settings_.heap_options, keys_);
      map.check(index);
      const double answer_ms = watch.seconds() * 1000;
      const Stats stats = map.heap().stats();
      if (stats.was_closed_cleanly != expect_clean) {
        throw std::runtime_error("the heap was not left in the state that this trial measures");
      }
      // After a crash the next writer recovers anyway, so that close can be spared.
      if (expect_clean) map.heap().close();
      parent.send(Answer{answer_ms, stats.log_bytes});
    });
    return reader.channel().receive<Answer>();
  }

  const Settings& settings_;
  ScratchDirectory directory_;
  std::uint64_t keys_ = 0;
  std::uint64_t peak_log_bytes_ = 0;
  std::uint64_t seed_ = 0;
};

}  // namespace

void run_recovery(const Settings& settings, Report& report) {
  RecoveryBench bench(settings);
  Table table{"recovery", fmt::format("first answer from a map of {} MiB ({} keys)",
                                      settings.recovery_heap_bytes >> 20, bench.keys())};
  for (const bool crashed : {false, true}) {
    for (const Cache cache : {Cache::warm, Cache::cold}) {
      const char* ending = crashed ? "crash" : "clean close";
      const char* cache_name = cache == Cache::warm ? "warm" : "cold";
      show_progress(fmt::format("recovery: after a {}, {}", ending, cache_name));
      const Trials trials = crashed ? bench.after_crash(cache) : bench.after_clean_close(cache);
      const double median_ms = quantile(trials.answer_ms, 0.5);
      const auto worst = std::max_element(trials.answer_ms.begin(), trials.answer_ms.end());
      table.rows.push_back({{"after", ending},
                            {"page_cache", cache_name},
                            {"trials", std::uint64_t{trials.answer_ms.size()}},
                            {"median_ms", median_ms},
                            {"worst_ms", *worst},
                            {"log_at_worst_mib", trials.log_mib[worst - trials.answer_ms.begin()]},
                            {"trial_ms", trials.answer_ms},
                            {"trial_log_mib", trials.log_mib}});
      if (cache == Cache::cold) continue;
      // Clean trials differ only by noise. Crashes differ by their moment, which a user cannot choose.
      if (crashed) {
        report.require_at_most("First answer after a crash, worst (ms)", *worst, 1000);
      } else {
        report.require_at_most("First answer after a clean close, median (ms)", median_ms, 20);
      }
    }
  }
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
