#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <new>
#include <utility>
#include <vector>

#include "structures/access.hpp"

namespace perdure::bench {

/// An `Access` over plain memory. It throws when a change is declared late or not at all.
class AuditedArena {
 public:
  template <class Body>
  auto transact(Body body) {
    changed_.clear();
    declared_ranges_ = 0;
    const auto result = body();
    for (const auto& [offset, size_bytes] : changed_)
      std::memcpy(&before_[offset], &live_[offset], size_bytes);
    require_sound(std::memcmp(before_.data(), live_.data(), used_bytes_) == 0, "a change was not declared");
    return result;
  }

  void declare(void* start, std::size_t size_bytes) {
    const std::size_t offset = offset_of(start);
    const bool is_covered = std::any_of(changed_.begin(), changed_.end(), [&](const auto& range) {
      return offset < range.first + range.second && range.first < offset + size_bytes;
    });
    require_sound(is_covered || std::memcmp(&before_[offset], start, size_bytes) == 0, "a change came first");
    changed_.emplace_back(offset, size_bytes);
    ++declared_ranges_;
  }

  void* allocate(std::size_t size_bytes) {
    const std::size_t offset = used_bytes_;
    used_bytes_ += (size_bytes + 15) / 16 * 16;
    if (used_bytes_ > live_.size()) throw std::bad_alloc();
    changed_.emplace_back(offset, size_bytes);
    blocks_[offset] = size_bytes;
    return &live_[offset];
  }

  void deallocate(void* block) {
    const auto entry = blocks_.extract(offset_of(block));
    require_sound(!entry.empty(), "what was freed is not a block");
    std::memset(block, junk, entry.mapped());
    changed_.emplace_back(entry.key(), entry.mapped());
  }

  /// Damages whatever holds that word.
  void replace_word(std::uint64_t word, std::uint64_t replacement) {
    for (std::size_t offset = 0; offset < used_bytes_; offset += sizeof word) {
      if (std::memcmp(&live_[offset], &word, sizeof word) == 0)
        std::memcpy(&live_[offset], &replacement, sizeof word);
    }
  }

  /// By the last transaction.
  [[nodiscard]] std::size_t declared_ranges() const { return declared_ranges_; }
  [[nodiscard]] std::size_t blocks() const { return blocks_.size(); }

 private:
  static constexpr unsigned char junk = 0xa5;

  std::size_t offset_of(void* place) const {
    return static_cast<std::size_t>(static_cast<unsigned char*>(place) - live_.data());
  }

  std::vector<unsigned char> live_ = std::vector<unsigned char>(std::size_t{1} << 20, junk);
  std::vector<unsigned char> before_ = live_;
  std::size_t used_bytes_ = 0;
  std::map<std::size_t, std::size_t> blocks_;
  std::vector<std::pair<std::size_t, std::size_t>> changed_;
  std::size_t declared_ranges_ = 0;
};

}  // namespace perdure::bench
