#pragma once

// Which sync a reply must wait for, with `--durability sync`.
//
// Syncs are numbered rounds, and a ticket is the number of a round.
//
// Invariants:
//  1. A round takes its number and then syncs. A writer opens its section and then reads the next number.
//     So the round on its ticket, and every later one, covers that section. The same goes for CAS values.
//  2. A writer notes its ticket before it unlocks the key, and a reader asks after it has locked the key. So
//     a reply that shows a change, even as a miss, waits for that change.
//  3. Keys share notes. That can make a reply wait, and never lets one go early. Notes are kept apart by
//     what a change shows as, because after a disk failure a needless wait is a needless error.

#include <algorithm>
#include <array>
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
  enum class Change {
    new_cas,
    new_lifetime,  ///< Under the same CAS value.
    removal,       ///< Also whatever may make a live item expire.
  };

  /// `next_cas` is the first CAS value that this run hands out.
  explicit Tickets(std::uint64_t next_cas) : durable_below_cas_(next_cas) {}

  // These are called inside the section that makes the change.
  void note(std::string_view key, Change change) { raise(notes_[index_of(key)][static_cast<int>(change)]); }
  void note_flush() { raise(flush_); }

  [[nodiscard]] Ticket for_hit(std::string_view key, std::uint64_t cas) const {
    const Notes& notes = notes_[index_of(key)];
    const Ticket stored = cas < durable_below_cas_.load() ? 0 : read(notes, Change::new_cas);
    // A flush may have put off an earlier one.
    return std::max({stored, read(notes, Change::new_lifetime), flush_.load()});
  }
  [[nodiscard]] Ticket for_miss(std::string_view key) const {
    return std::max(read(notes_[index_of(key)], Change::removal), flush_.load());
  }
  /// For a request that may have seen or changed anything about the key.
  [[nodiscard]] Ticket for_update(std::string_view key) const {
    Ticket latest = flush_.load();
    for (const std::atomic<Ticket>& ticket : notes_[index_of(key)]) latest = std::max(latest, ticket.load());
    return latest;
  }
  /// Covers every change so far.
  [[nodiscard]] Ticket for_all() const { return next_round_.load(); }

  // For the one thread that syncs.
  Ticket begin_round() { return next_round_.fetch_add(1); }
  /// `next_cas` was read before the round's sync began.
  void end_round(std::uint64_t next_cas) { durable_below_cas_.store(next_cas); }

 private:
  using Notes = std::array<std::atomic<Ticket>, 3>;
  static constexpr std::size_t note_count = 16384;

  static std::size_t index_of(std::string_view key) {
    return checksum(std::as_bytes(std::span(key))) % note_count;
  }
  static Ticket read(const Notes& notes, Change change) { return notes[static_cast<int>(change)].load(); }

  void raise(std::atomic<Ticket>& place) {
    const Ticket ticket = next_round_.load();
    for (Ticket old = place.load(); old < ticket && !place.compare_exchange_weak(old, ticket);) continue;
  }

  std::atomic<Ticket> next_round_ = 1;
  std::atomic<std::uint64_t> durable_below_cas_;
  std::atomic<Ticket> flush_ = 0;
  std::vector<Notes> notes_ = std::vector<Notes>(note_count);
};

}  // namespace perdure::server
