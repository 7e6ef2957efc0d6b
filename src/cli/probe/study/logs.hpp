#pragma once

// Undo and redo logging at their plainest, for the study. They pay what each scheme must, and have no
// recovery. The engines are elsewhere.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "cli/probe/study/barrier.hpp"

namespace perdure::cli::probe {

/// A line for the log's state, and then its entries. It must have room for all of a transaction.
class LogSpace {
 public:
  struct Entry {
    std::uint64_t* word;
    std::uint64_t value;
  };

  static constexpr std::size_t bytes_for(std::size_t words) { return line_bytes + words * sizeof(Entry); }

  LogSpace(MutableBytes memory, Barrier durably)
      : barrier(durably),
        state(array_in<std::uint64_t>(memory).front()),
        room_(array_in<Entry>(memory.subspan(line_bytes))) {}

  [[nodiscard]] std::size_t capacity() const { return room_.size(); }
  [[nodiscard]] std::span<Entry> entries() const { return room_.first(count_); }
  Entry& append(std::uint64_t& word, std::uint64_t value) { return room_[count_++] = {&word, value}; }

  /// Makes the words that the entries name durable, and then the entries void.
  void retire() {
    for (const Entry& entry : entries()) barrier.write_back(std::span(entry.word, 1));
    barrier.fence();
    barrier.set(state, state + 1);
    count_ = 0;
  }

  Barrier barrier;
  std::uint64_t& state;

 private:
  std::span<Entry> room_;
  std::size_t count_ = 0;
};

/// The baseline.
struct NoLog {
  [[nodiscard]] static std::uint64_t load(const std::uint64_t& word) { return word; }
  static void fill(std::span<std::uint64_t> words, std::uint64_t value) { std::ranges::fill(words, value); }
  static void commit() {}
};

/// The old values are durable before each store, which is in place.
class UndoLog {
 public:
  UndoLog(MutableBytes memory, Barrier barrier) : space_(memory, barrier) {}

  [[nodiscard]] static std::uint64_t load(const std::uint64_t& word) { return word; }

  void fill(std::span<std::uint64_t> words, std::uint64_t value) {
    for (std::uint64_t& word : words) space_.append(word, word);
    space_.barrier.write_back(space_.entries().last(words.size()));
    space_.barrier.fence();
    std::ranges::fill(words, value);
  }

  void commit() { space_.retire(); }

 private:
  LogSpace space_;
};

/// Stores go to the log, where loads must look first, and reach their places at the commit.
class RedoLog {
 public:
  RedoLog(MutableBytes memory, Barrier barrier)
      : space_(memory, barrier), index_(std::bit_ceil(2 * space_.capacity())) {}

  [[nodiscard]] std::uint64_t load(const std::uint64_t& word) const {
    const LogSpace::Entry* const entry = index_[slot_of(word)];
    return entry == nullptr ? word : entry->value;
  }

  void fill(std::span<std::uint64_t> words, std::uint64_t value) {
    for (std::uint64_t& word : words) {
      const std::size_t slot = slot_of(word);
      if (index_[slot] == nullptr) {
        index_[slot] = &space_.append(word, value);
        used_slots_.push_back(slot);
      }
      index_[slot]->value = value;
    }
  }

  void commit() {
    space_.barrier.write_back(space_.entries());
    space_.barrier.fence();
    space_.barrier.set(space_.state, space_.state + 1);
    for (const LogSpace::Entry& entry : space_.entries()) *entry.word = entry.value;
    space_.retire();
    for (const std::size_t slot : used_slots_) index_[slot] = nullptr;
    used_slots_.clear();
  }

 private:
  [[nodiscard]] std::size_t slot_of(const std::uint64_t& word) const {
    constexpr std::uint64_t spreader = 0x9e37'79b9'7f4a'7c15;
    const std::size_t mask = index_.size() - 1;
    std::size_t slot = (reinterpret_cast<std::uintptr_t>(&word) * spreader >> 40) & mask;
    while (index_[slot] != nullptr && index_[slot]->word != &word) slot = (slot + 1) & mask;
    return slot;
  }

  LogSpace space_;
  std::vector<LogSpace::Entry*> index_;
  std::vector<std::size_t> used_slots_;
};

}  // namespace perdure::cli::probe
