#pragma once

#include <cstdint>
#include <deque>

#include "base/bytes.hpp"

namespace perdure::replica {

/// When to take a snapshot, and how many entries to keep behind it. The engine holds its whole log in memory
/// and counts only entries, whose sizes vary widely. This counts bytes.
class Trimming {
 public:
  explicit Trimming(std::uint64_t log_bytes) : log_bytes_(log_bytes) {}

  void note_entry(std::uint64_t size_bytes) {
    const std::uint64_t cost_bytes = size_bytes + entry_overhead_bytes;
    new_bytes_ += cost_bytes;
    kept_bytes_ += cost_bytes;
    kept_.push_back(cost_bytes);
    // One stays, because to the engine none means that the whole log is to go.
    for (; kept_bytes_ > log_bytes_ && kept_.size() > 1; kept_.pop_front()) kept_bytes_ -= kept_.front();
  }
  void note_snapshot() { new_bytes_ = 0; }

  [[nodiscard]] bool is_due() const { return new_bytes_ >= log_bytes_; }
  [[nodiscard]] unsigned kept_entries() const { return static_cast<unsigned>(kept_.size()); }

 private:
  static constexpr std::uint64_t entry_overhead_bytes = kib / 2;

  std::uint64_t log_bytes_;
  std::uint64_t new_bytes_ = 0;
  std::uint64_t kept_bytes_ = 0;
  std::deque<std::uint64_t> kept_;
};

}  // namespace perdure::replica
