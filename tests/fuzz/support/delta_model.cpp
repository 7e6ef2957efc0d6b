#include "fuzz/support/delta_model.hpp"

namespace perdure::fuzz {

std::optional<std::vector<Run>> split_into_runs(Bytes payload) {
  std::vector<Run> runs;
  for (std::size_t at = 0; at != payload.size();) {
    if (at + 8 > payload.size()) return std::nullopt;
    const auto chunk = load_unaligned<std::uint32_t>(&payload[at]);
    const std::size_t size = load_unaligned<std::uint32_t>(&payload[at + 4]);
    if (chunk >= 1U << 20 || at + 8 + size > payload.size()) return std::nullopt;
    runs.push_back({chunk, payload.subspan(at + 8, size)});
    at += 8 + size;
  }
  return runs;
}

bool replay(Bytes changes, MutableBytes chunk) {
  for (std::size_t at = 0; at != changes.size();) {
    if (at + 4 > changes.size()) return false;
    const std::size_t header = load_unaligned<std::uint32_t>(&changes[at]);
    at += 4;
    std::size_t start = 8 * (header & 0x3'ffff);
    std::size_t size = 8 * (header >> 18 & 0x1fff);
    if (header >> 18 == 0 && at != changes.size()) {
      const auto part = std::to_integer<std::size_t>(changes[at++]);
      if (part % 16 + part / 16 > 8) return false;
      start += part % 16;
      size = part / 16;
    }
    if (size == 0 || start + size > chunk.size()) return false;
    if (header >> 31 != 0) {
      std::memset(&chunk[start], 0, size);
    } else {
      if (at + size > changes.size()) return false;
      std::memcpy(&chunk[start], &changes[at], size);
      at += size;
    }
  }
  return true;
}

}  // namespace perdure::fuzz
