#pragma once

// Which sync a reply must wait for, with `--durability sync`.
//
// Syncs are numbered rounds, and a ticket is the number of a round.
//
// Invariants:
//  1. A round takes its number and then syncs. A writer opens its section and then reads the next number.
//     So the round on its ticket, and every later one, covers that section.
//  2. A writer notes its ticket before it unlocks the key, and a reader asks after it has locked the key. So
//     a reply that shows a change, even as a miss, waits for that change.
//  3. Keys share notes. That can make a reply wait, and never lets one go early.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/checksum.hpp"

namespace perdure::server {

/// 0 needs no round.
using Ticket = std::uint64_t;

class Tickets {
 public:
  // These are called inside the section that makes the change.
  void note_change(std::string_view key) { note(by_key_[index_of(key)]); }
  void note_change_to_all() { note(all_); }

  [[nodiscard]] Ticket for_key(std::string_view key) const {
    return std::max(by_key_[index_of(key)].load(), all_.load());
  }
  /// Covers every change so far.
  [[nodiscard]] Ticket for_all() const { return next_round_.load(); }

  /// For the one thread that syncs, before it does.
  Ticket begin_round() { return next_round_.fetch_add(1); }

 private:
  static constexpr std::size_t note_count = 16384;

  static std::size_t index_of(std::string_view key) {
    return checksum(std::as_bytes(std::span(key))) % note_count;
  }

  void note(std::atomic<Ticket>& place) {
    const Ticket ticket = next_round_.load();
    for (Ticket old = place.load(); old < ticket && !place.compare_exchange_weak(old, ticket);) continue;
  }

  std::atomic<Ticket> next_round_ = 1;
  std::atomic<Ticket> all_ = 0;
  std::vector<std::atomic<Ticket>> by_key_ = std::vector<std::atomic<Ticket>>(note_count);
};

}  // namespace perdure::server
