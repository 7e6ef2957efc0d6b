#include "cli/probe/costs.hpp"

#include <array>

#include "base/options.hpp"
#include "base/threads.hpp"
#include "cli/probe/timing.hpp"
#include "medium/dax/instructions.hpp"

namespace perdure::cli::probe {
namespace {

constexpr std::size_t long_run_lines = 16;
constexpr std::size_t cycled_bytes = 256 * kib;
constexpr std::size_t steps_per_round = 1000;

/// `change(first, count, value)` puts `value` in each of some lines, and starts making them durable.
template <class Change>
LineCost time_lines(std::string_view name, MutableBytes memory, std::size_t rounds, Change change) {
  const auto time_runs = [&](std::size_t lines, std::size_t stride_bytes) {
    std::vector<double> samples(rounds);
    for (double& sample : samples) {
      sample = time_each_ns(steps_per_round, [&](std::size_t step) {
        std::byte* const first = memory.data() + step * stride_bytes % cycled_bytes;
        change(first, lines, stride_bytes == 0 ? load_unaligned<std::uint64_t>(first) + 1 : step);
        dax::store_fence();
      });
    }
    return median(samples);
  };
  return {std::string(name), time_runs(1, line_bytes), time_runs(long_run_lines, long_run_lines * line_bytes),
          time_runs(1, 0)};
}

void time_instructions(const Site& site, std::size_t rounds, Costs& costs) {
  const TestMemory memory(site, cycled_bytes);
  std::array<std::byte, long_run_lines * line_bytes> source{};
  for (const dax::WriteBackInstruction& each : dax::write_back_instructions()) {
    const auto change = [&](std::byte* first, std::size_t count, std::uint64_t value) {
      std::memcpy(first, source.data(), count * line_bytes);
      store_unaligned(first, value);
      each.run(first, count);
    };
    costs.write_backs.push_back(time_lines(name_of(each.name), memory.bytes(), rounds, change));
  }
  for (const dax::StreamInstruction& each : dax::stream_instructions()) {
    const auto change = [&](std::byte* first, std::size_t count, std::uint64_t value) {
      store_unaligned(source.data(), value);
      each.run(first, source.data(), count);
    };
    costs.streams.push_back(time_lines(each.name, memory.bytes(), rounds, change));
  }
}

SyncCost time_syncs(const Site& site, std::size_t count, ProgressLine& progress) {
  const std::unique_ptr<File> file = make_nameless_file(site);
  std::vector<std::byte> content(mib, std::byte{1});
  // A block at a time, or the page cache would hold one large unit, which each sync would walk.
  for (std::size_t at = 0; at < mib; at += block_bytes) file->write(at, Bytes(content).first(block_bytes));
  file->sync();

  const auto sample_us = [&](std::size_t size_bytes, std::size_t wanted) {
    std::vector<double> samples;
    // A slow disk gives fewer samples, and not a long wait.
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
    do {
      progress(samples.size(), wanted);
      const std::uint64_t offset = samples.size() * size_bytes % mib;
      const Clock::time_point start = Clock::now();
      store_unaligned(content.data(), start.time_since_epoch().count());
      file->write(offset, Bytes(content).first(size_bytes));
      file->sync();
      samples.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
    } while (samples.size() < wanted && Clock::now() < deadline);
    return samples;
  };
  const std::vector<double> blocks = sample_us(block_bytes, count);
  return {median(blocks), percentile(blocks, 0.99), median(sample_us(mib, count / 20))};
}

}  // namespace

Costs measure_costs(const Site& site, bool quick, ProgressLine& progress) {
  Costs costs;
  progress.start("Timing fdatasync");
  costs.sync = time_syncs(site, quick ? 20 : 500, progress);
  progress.start("Timing instructions");
  time_instructions(site, quick ? 3 : 31, costs);
  return costs;
}

}  // namespace perdure::cli::probe
