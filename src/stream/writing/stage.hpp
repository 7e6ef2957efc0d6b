#pragma once

#include <optional>
#include <vector>

#include "stream/writing/batch.hpp"

namespace perdure::stream {

/// A measured speed, in which older measurements count for less and less.
class Bandwidth {
 public:
  void add(std::uint64_t size_bytes, Clock::duration time);
  [[nodiscard]] std::optional<double> bytes_per_second() const;

 private:
  double size_bytes_ = 0;
  double seconds_ = 0;
};

/// How much of a snapshot to stage, so that both parts take equally long. All, until both speeds are known.
std::uint64_t share_to_stage(std::uint64_t total_bytes, const Bandwidth& medium, const Bandwidth& stage);

/// Memory that takes the end of a snapshot, while the medium takes its start.
class Stage {
 public:
  explicit Stage(std::uint64_t capacity_bytes);

  /// Takes the blocks that it should hold off the end of `pieces`.
  std::vector<Piece> take_share(std::vector<Piece>& pieces) const;
  /// Copies them. What it returns lies together, from the start of `content`.
  std::vector<Write> fill(const std::vector<Piece>& share, Batch& batch);
  [[nodiscard]] Bytes content() const { return memory_.bytes().first(used_bytes_); }

  Bandwidth medium_speed;
  /// With the buddy's copy.
  Bandwidth own_speed;

 private:
  Mapping memory_;
  std::uint64_t used_bytes_ = 0;
};

}  // namespace perdure::stream
