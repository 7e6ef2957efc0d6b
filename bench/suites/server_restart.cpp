// The time from starting a server that was killed under load to its first hit.

#include <fmt/core.h>

#include <algorithm>

#include "harness/statistics.hpp"
#include "suites/server_lineup.hpp"
#include "suites/suites.hpp"

namespace perdure::bench {
namespace {

constexpr std::uint64_t restart_sample_hits = 10'000;

struct Restarts {
  std::vector<double> first_hit_ms;
  std::vector<double> sample_ms;
  std::vector<double> log_mib;
};

class RestartBench {
 public:
  RestartBench(const std::string& name, const ServerSetup& setup, const Settings& settings)
      : settings_(settings), server_(name, setup) {}

  /// Returns the server's description.
  std::string load() {
    Child loader(server_.name(), [&](Channel& parent) {
      ServerClient client(server_);
      client.load(server_.setup().items);
      // A snapshot is the form that Redis reloads fastest.
      if (server_.protocol() == Protocol::redis) client.console().rewrite_redis_log();
      parent.send_text(client.describe());
    });
    return loader.channel().receive_text();
  }

  /// Perdure is killed at even steps of its fold cycle. The last is late in the fold, when the log is
  /// longest.
  Restarts run() {
    const bool has_log = server_.has_heap_log();
    const std::uint64_t peak_bytes = has_log ? in_child(server_.name(), [&] { return find_log_peak(); }) : 0;
    const unsigned moments = has_log ? settings_.rounds.value_or(3) : 1;
    Restarts restarts;
    for (unsigned moment = 1; moment <= moments; ++moment) {
      restarts.log_mib.push_back(to_mib(kill_under_load(peak_bytes * 95 / 100 * moment / moments)));
      time_restart(restarts);
    }
    return restarts;
  }

 private:
  [[nodiscard]] Turn writes(double seconds) const {
    Turn turn = server_turn(100, pipelined_traffic, seconds);
    turn.seed = seed_;
    return turn;
  }

  /// A fold cycle that takes longer than this is cut short.
  [[nodiscard]] double patience_seconds() const { return settings_.seconds(60); }

  /// Writes until a fold ends, and returns the largest size that the log had.
  std::uint64_t find_log_peak() {
    ServerClient client(server_);
    const std::uint64_t folds_before = client.console().log_state().folds;
    const Stopwatch watch;
    std::uint64_t peak_bytes = 0;
    client.run_until(writes(0), [&] {
      const LogState log = client.console().log_state();
      peak_bytes = std::max(peak_bytes, log.log_bytes);
      return (peak_bytes > 0 && log.folds > folds_before) || watch.seconds() > patience_seconds();
    });
    return peak_bytes;
  }

  /// Kills the server amid writes, once its log has `log_bytes`. Returns the size that the log had.
  std::uint64_t kill_under_load(std::uint64_t log_bytes) {
    ++seed_;
    Child writer(server_.name(), [&](Channel& parent) {
      ServerClient client(server_);
      const bool has_log = server_.has_heap_log();
      const Stopwatch watch;
      client.run_until(writes(settings_.seconds(has_log ? 0.2 : 1)), [&] {
        const std::uint64_t bytes = has_log ? client.console().log_state().log_bytes : 0;
        if (bytes >= log_bytes || watch.seconds() > patience_seconds()) parent.send(bytes);
        return false;
      });
    });
    const auto bytes = writer.channel().receive<std::uint64_t>();
    server_.kill();
    return bytes;
  }

  void time_restart(Restarts& restarts) {
    const ServerSetup& setup = server_.setup();
    warm_page_cache(server_.data_directory());
    const Stopwatch watch;
    server_.start();
    Child reader(server_.name(), [&](Channel& parent) {
      Console console(server_.protocol(), server_.connect());
      while (!console.try_hit(key_at(scramble(seed_) % setup.items), setup.sizes)) sleep_seconds(0.001);
      parent.send(watch.seconds() * 1000);
      ServerClient(server_).check_sample(restart_sample_hits, seed_);
      parent.send(watch.seconds() * 1000);
    });
    restarts.first_hit_ms.push_back(reader.channel().receive<double>());
    restarts.sample_ms.push_back(reader.channel().receive<double>());
  }

  const Settings& settings_;
  Server server_;
  std::uint64_t seed_ = 1;
};

}  // namespace

void run_server_restart(const Settings& settings, Report& report) {
  const unsigned value_bytes = settings.value_bytes_or({usual_value_bytes}).front();
  ServerSetup setup = server_setup(settings, ValueSizes(value_bytes));
  setup.items = settings.recovery_heap_bytes / (item_key_bytes + value_bytes);
  Table table{"server_restart",
              fmt::format("first hit after SIGKILL, with {} MiB of keys and values; sample_ms is to {} more",
                          settings.recovery_heap_bytes >> 20, restart_sample_hits)};
  Facts descriptions;
  for (const std::string& name : settings.chosen_systems({"perdure", "redis"})) {
    show_progress(fmt::format("server_restart: loading {} items into {}", setup.items, name));
    RestartBench bench(name, setup, settings);
    descriptions.emplace_back(name, bench.load());
    show_progress("server_restart: killing " + name);
    const Restarts restarts = bench.run();
    const auto worst = std::max_element(restarts.first_hit_ms.begin(), restarts.first_hit_ms.end());
    const bool is_ours = name == "perdure";
    table.rows.push_back(
        {{"system", name},
         {"items", setup.items},
         {"trials", std::uint64_t{restarts.first_hit_ms.size()}},
         {"median_ms", quantile(restarts.first_hit_ms, 0.5)},
         {"worst_ms", *worst},
         {"log_at_worst_mib",
          is_ours ? Value(restarts.log_mib[worst - restarts.first_hit_ms.begin()]) : Value()},
         {"worst_sample_ms", quantile(restarts.sample_ms, 1)},
         {"trial_ms", restarts.first_hit_ms},
         {"trial_log_mib", is_ours ? restarts.log_mib : std::vector<double>()}});
    if (is_ours) report.require_at_most("Server's first hit after SIGKILL, worst (ms)", *worst, 1000);
  }
  if (!descriptions.empty()) report.add_facts("server_restart_systems", std::move(descriptions));
  report.add_table(std::move(table));
}

}  // namespace perdure::bench
