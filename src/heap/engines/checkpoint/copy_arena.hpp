#pragma once

#include <cstdint>
#include <vector>

#include "base/mapping.hpp"

namespace perdure::detail::checkpoint {

/// Memory for the runs that a `LogIndex` copies. Fresh pages cost more than the copying, so folds that
/// follow each other closely use one arena in turn.
class CopyArena {
 public:
  static constexpr std::uint64_t largest_piece_bytes = 32 * kib;

  explicit CopyArena(std::uint64_t limit_bytes = 512 * mib) : limit_bytes_(limit_bytes) {}

  /// The piece may hold anything. The limit is for the caller to heed.
  MutableBytes allocate(std::uint64_t size_bytes);
  [[nodiscard]] bool is_full() const { return used_bytes_ >= limit_bytes_; }

  /// Gives that much of an unused arena its pages now.
  void prefault(std::uint64_t size_bytes);

  /// Takes back all pieces, and keeps their memory.
  void rewind();

 private:
  std::uint64_t limit_bytes_;
  std::vector<Mapping> slabs_;
  std::size_t used_slabs_ = 0;
  std::uint64_t used_bytes_ = 0;
  MutableBytes rest_;
};

}  // namespace perdure::detail::checkpoint
