#include "process/store/word_diff.hpp"

#include <algorithm>
#include <array>

#include "heap/engines/checkpoint/delta.hpp"

namespace perdure::process {
namespace {

constexpr std::size_t change_header_bytes = sizeof(detail::checkpoint::ChangeHeader);

void diff_block(Bytes fresh, MutableBytes known, detail::FunctionRef<void(std::size_t, Bytes)> save) {
  if (std::memcmp(fresh.data(), known.data(), fresh.size()) == 0) return;
  std::array<std::pair<std::size_t, std::size_t>, block_bytes / word_bytes / 2> runs;
  std::size_t run_count = 0;
  std::size_t cost_bytes = 0;
  for (std::size_t at = 0; at < fresh.size(); at += word_bytes) {
    if (load_unaligned<std::uint64_t>(&fresh[at]) == load_unaligned<std::uint64_t>(&known[at])) continue;
    if (run_count == 0 || runs[run_count - 1].second != at) {
      runs[run_count++].first = at;
      cost_bytes += change_header_bytes;
    }
    runs[run_count - 1].second = at + word_bytes;
    cost_bytes += word_bytes;
  }
  // Each run also costs time, whenever the log is read.
  if (const std::size_t end = runs[run_count - 1].second; 8 * cost_bytes >= 7 * (end - runs[0].first)) {
    runs[0].second = end;
    run_count = 1;
  }
  for (const auto& [start, end] : std::span(runs).first(run_count))
    save(start, fresh.subspan(start, end - start));
  std::ranges::copy(fresh, known.begin());
}

}  // namespace

void save_changed_words(Bytes fresh, MutableBytes known,
                        detail::FunctionRef<void(std::size_t offset, Bytes)> save) {
  for (std::size_t start = 0; start < fresh.size(); start += block_bytes) {
    const std::size_t size_bytes = std::min(block_bytes, fresh.size() - start);
    diff_block(fresh.subspan(start, size_bytes), known.subspan(start, size_bytes),
               [&](std::size_t offset, Bytes run) { save(start + offset, run); });
  }
}

}  // namespace perdure::process
