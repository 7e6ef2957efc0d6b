#include "stream/writing/stage.hpp"

#include <algorithm>

namespace perdure::stream {

void Bandwidth::add(std::uint64_t size_bytes, Clock::duration time) {
  if (size_bytes == 0) return;
  size_bytes_ = size_bytes_ / 2 + static_cast<double>(size_bytes);
  seconds_ = seconds_ / 2 + std::chrono::duration<double>(time).count();
}

std::optional<double> Bandwidth::bytes_per_second() const {
  return seconds_ > 0 ? std::optional(size_bytes_ / seconds_) : std::nullopt;
}

std::uint64_t share_to_stage(std::uint64_t total_bytes, const Bandwidth& medium, const Bandwidth& stage) {
  const std::optional<double> medium_rate = medium.bytes_per_second();
  const std::optional<double> stage_rate = stage.bytes_per_second();
  if (!medium_rate || !stage_rate) return total_bytes;
  return static_cast<std::uint64_t>(static_cast<double>(total_bytes) * *stage_rate /
                                    (*stage_rate + *medium_rate));
}

Stage::Stage(std::uint64_t capacity_bytes) : memory_(align_down(capacity_bytes, block_bytes)) {
  prefer_huge_pages(memory_.bytes());
}

std::vector<Piece> Stage::take_share(std::vector<Piece>& pieces) const {
  std::uint64_t total_bytes = 0;
  for (const Piece& piece : pieces) total_bytes += align_up(piece.content.size(), line_bytes);
  // Rounded up, so that a slow start never leaves the stage without a measurement.
  std::uint64_t room_bytes =
      std::min<std::uint64_t>(align_up(share_to_stage(total_bytes, medium_speed, own_speed) + 1, block_bytes),
                              memory_.bytes().size());
  std::vector<Piece> share;
  for (; !pieces.empty() && align_up(pieces.back().content.size(), line_bytes) <= room_bytes;
       pieces.pop_back()) {
    room_bytes -= align_up(pieces.back().content.size(), line_bytes);
    share.push_back(pieces.back());
  }
  if (const std::uint64_t blocks = room_bytes / block_bytes; blocks > 0 && !pieces.empty()) {
    auto& [run, content] = pieces.back();
    const std::uint64_t kept = run.blocks - blocks;
    share.push_back(
        {run.part(run.first_block + kept, run.end_block()), blocks_of(content, kept, run.blocks)});
    run.blocks = kept;
    content = blocks_of(content, 0, kept);
  }
  std::ranges::reverse(share);
  return share;
}

std::vector<Write> Stage::fill(const std::vector<Piece>& share, Batch& batch) {
  std::vector<Write> writes;
  used_bytes_ = 0;
  for (const Piece& piece : share) {
    const Write write =
        batch.stage(piece, memory_.bytes().subspan(used_bytes_, align_up(piece.content.size(), line_bytes)));
    used_bytes_ += write.bytes.size();
    if (!writes.empty() && writes.back().offset + writes.back().bytes.size() == write.offset) {
      writes.back().bytes = {writes.back().bytes.data(), writes.back().bytes.size() + write.bytes.size()};
    } else {
      writes.push_back(write);
    }
  }
  return writes;
}

}  // namespace perdure::stream
