#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/checksum.hpp"
#include "log/reader.hpp"

namespace perdure::detail::checkpoint {

/// Where in the log each chunk's changes lie, so that one chunk can be rebuilt without the others.
class LogIndex {
 public:
  struct Run {
    const File* file;
    std::uint64_t offset;
    std::uint64_t epoch;
    std::uint32_t size_bytes;
    /// Of the bytes that the scan saw. They may be read again much later.
    std::uint32_t checksum;
  };

  static std::uint32_t checksum_of_run(Bytes changes) {
    return static_cast<std::uint32_t>(checksum(changes));
  }

  /// Scans the log through `last_epoch`, or through its last whole epoch. Throws on damage.
  LogIndex(log::View view, std::optional<std::uint64_t> last_epoch);

  [[nodiscard]] const log::View& view() const { return view_; }
  [[nodiscard]] const log::Span& span() const { return span_; }
  [[nodiscard]] std::uint64_t epoch() const { return span_.end.batch - 1; }

  /// No chunk from this one on has changes.
  [[nodiscard]] std::uint64_t chunk_count() const { return runs_by_chunk_.size(); }

  /// Oldest first.
  [[nodiscard]] std::span<const Run> runs_of(std::uint64_t chunk) const {
    return chunk < chunk_count() ? std::span(runs_by_chunk_[chunk]) : std::span<const Run>();
  }

 private:
  log::View view_;
  std::vector<std::vector<Run>> runs_by_chunk_;
  log::Span span_;
};

}  // namespace perdure::detail::checkpoint
