#include "crashtest/line_model.hpp"

#include <algorithm>

#include "base/checksum.hpp"

namespace perdure::crashtest {

void LineModel::store(std::size_t step, std::uint64_t offset, const Line& content) {
  histories_[offset].push_back({step, content});
}

void LineModel::store_in_part(std::size_t step, std::uint64_t offset, const Line& before, const Line& after) {
  std::array<std::size_t, line_bytes / word_bytes> changed{};
  std::size_t count = 0;
  for (std::size_t at = 0; at < line_bytes; at += word_bytes) {
    if (std::memcmp(&before[at], &after[at], word_bytes) != 0) changed[count++] = at;
  }
  if (count < 2) return;
  const std::uint64_t some_but_not_all = 1 + checksum(bytes_of(offset), step) % ((1U << count) - 2);
  Line mixture = before;
  for (std::size_t word = 0; word < count; ++word) {
    if ((some_but_not_all >> word & 1) != 0)
      std::copy_n(&after[changed[word]], word_bytes, &mixture[changed[word]]);
  }
  store(step, offset, mixture);
}

void LineModel::write_back(std::uint64_t thread, std::uint64_t offset, std::uint64_t length) {
  const auto end = histories_.lower_bound(offset + length);
  for (auto line = histories_.lower_bound(align_down(offset, line_bytes)); line != end; ++line) {
    written_back_[thread][line->first] = line->second.back().step;
  }
}

void LineModel::fence(std::uint64_t thread, detail::FunctionRef<void(std::uint64_t, const Line&)> keep) {
  const auto awaited = written_back_.extract(thread);
  if (awaited.empty()) return;
  for (const auto& [offset, step] : awaited.mapped()) {
    const auto line = histories_.find(offset);
    if (line == histories_.end()) continue;
    std::vector<Version>& versions = line->second;
    const auto later = std::ranges::upper_bound(versions, step, {}, &Version::step);
    if (later == versions.begin()) continue;  // Another thread has made it durable, or a newer one.
    keep(offset, std::prev(later)->content);
    versions.erase(versions.begin(), later);
    if (versions.empty()) histories_.erase(line);
  }
}

}  // namespace perdure::crashtest
