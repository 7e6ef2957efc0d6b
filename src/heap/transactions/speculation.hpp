#pragma once

// The software transactional memory: TL2 (Dice, Shalev and Shavit, 2006) with a snapshot that moves forward
// when it can (Riegel, Felber and Fetzer, 2006). Writes are buffered, so that an in-place engine logs all
// of them under one fence.
//
// Invariants:
//  1. Each cache line maps to a stripe, whose word is the time of its last commit, plus 1 while it is held.
//  2. All that a transaction has read was current at `snapshot_`. So even one that will conflict never
//     sees a state that no order of commits could leave.
//  3. A committer holds its stripes until it is durable. So nothing is read that a crash could take back.
//  4. The holder of a stripe waits for no other stripe and no mutex.

#include <atomic>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/mapping.hpp"
#include "heap/layout.hpp"

namespace perdure::detail {

/// What the optimistic transactions of one heap share.
struct Stripes {
  /// Few enough to stay in the cache. Two transactions of 50 lines meet by chance about one time in 50.
  static constexpr std::uint32_t count = 1U << 16;

  static std::uint32_t index_of(Offset offset) { return offset / line_bytes % count; }
  [[nodiscard]] std::atomic<std::uint64_t>* words() const {
    return reinterpret_cast<std::atomic<std::uint64_t>*>(memory.data());
  }

  Mapping memory{count * sizeof(std::uint64_t)};
  alignas(line_bytes) std::atomic<std::uint64_t> clock = 0;  ///< Steps by 2.
};

/// One optimistic transaction's reads and writes, in aligned words. A member that returns false has met a
/// conflict.
class Speculation {
 public:
  /// The bytes of `value` that `mask` covers are the word's new ones.
  struct Write {
    Offset word;
    std::uint64_t value;
    std::uint64_t mask;
  };

  Speculation(std::byte* base, Stripes& stripes) : base_(base), words_(stripes.words()), stripes_(stripes) {}

  void begin() noexcept { snapshot_ = stripes_.clock.load(); }

  bool read(Offset word, std::uint64_t& value) {
    const std::uint32_t stripe = Stripes::index_of(word);
    const std::uint64_t time = words_[stripe].load(std::memory_order_acquire);
    value = load(word);
    if (time > snapshot_ || time % 2 != 0 || words_[stripe].load(std::memory_order_relaxed) != time ||
        (written_filter_ & filter_bit(word)) != 0) [[unlikely]] {
      return read_slowly(word, value);
    }
    note_read(stripe);
    return true;
  }

  void write(Offset word, std::uint64_t value, std::uint64_t mask);

  /// Moves the snapshot to now.
  bool extend();

  /// Oldest first.
  [[nodiscard]] const std::vector<Write>& writes() const { return writes_; }
  void keep_first_writes(std::size_t count) noexcept;

  /// Takes the stripes of the writes, and checks the reads. After that nothing can conflict.
  bool prepare_commit();
  [[nodiscard]] bool holds_stripes() const { return !held_.empty(); }
  void store_writes() noexcept;
  /// Lets go of the stripes, and forgets the transaction.
  void end() noexcept;

 private:
  static std::uint64_t filter_bit(Offset word) {
    return std::uint64_t{1} << (word * 0x9e37'79b9'7f4a'7c15 >> 58);
  }

  [[nodiscard]] std::uint64_t load(Offset word) const {
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(base_ + word)).load(std::memory_order_acquire);
  }
  void note_read(std::uint32_t stripe) {
    if (reads_.empty() || reads_.back() != stripe) reads_.push_back(stripe);
  }
  bool read_slowly(Offset word, std::uint64_t& value);
  Write* last_write(Offset word);
  [[nodiscard]] bool are_reads_current() const;

  std::byte* base_;
  std::atomic<std::uint64_t>* words_;
  std::uint64_t snapshot_ = 0;
  std::uint64_t written_filter_ = 0;
  std::vector<std::uint32_t> reads_;
  std::vector<Write> writes_;
  /// Each word's last write among the first `indexed_count_`. Only for a transaction that writes much.
  std::unordered_map<Offset, std::size_t> index_;
  std::size_t indexed_count_ = 0;
  std::vector<std::uint32_t> held_;  ///< Sorted.
  std::uint64_t commit_time_ = 0;    ///< 0 until the writes are stored.
  std::uint64_t prepared_time_ = 0;
  Stripes& stripes_;
};

}  // namespace perdure::detail
