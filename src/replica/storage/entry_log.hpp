#pragma once

// What Raft needs a member to remember, on Perdure's own log: its vote, its entries and its last snapshot.
// All is appended, even what takes earlier entries back. docs/format-replica.md has the layout.
//
// Crash invariants:
//  1. All that was added before a `commit` is one batch of the log, so it lasts whole or not at all.
//  2. A snapshot repeats the vote, and is durable before the log's start moves. The start never passes the
//     snapshot, nor an entry that it keeps.

#include <perdure/replica/status.hpp>

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/codec.hpp"
#include "log/writer.hpp"

namespace perdure::replica {

struct Vote {
  std::uint64_t term = 0;
  /// 0 if it has not voted in this term.
  MemberId candidate = 0;

  bool operator==(const Vote&) const = default;
};

struct Snapshot {
  /// Of the last entry that it stands for.
  std::uint64_t index = 0;
  std::uint64_t term = 0;
  std::uint64_t position = 0;
  /// The members then, and the index of the entry that made them so.
  std::vector<Seat> seats{};
  std::uint64_t seats_index = 0;

  bool operator==(const Snapshot&) const = default;
};

template <class Content>
struct BasicEntry {
  std::uint64_t term = 0;
  /// The engine's.
  std::uint8_t type = 0;
  Content bytes{};

  bool operator==(const BasicEntry&) const = default;
};
using EntryView = BasicEntry<std::string_view>;

/// All that a log holds.
struct LogContents {
  Vote vote;
  std::optional<Snapshot> snapshot;
  std::uint64_t first_index = 1;
  std::deque<BasicEntry<std::string>> entries;

  [[nodiscard]] std::uint64_t next_index() const { return first_index + entries.size(); }
  bool operator==(const LogContents&) const = default;
};

/// For one thread at a time. Failures throw `Error`, and after one nothing more is stored.
class EntryLog {
 public:
  /// In an empty directory. Durable on return.
  static void create(Medium& directory, const Uuid& owner);
  /// Reads the log into `contents`, and makes all of that durable.
  EntryLog(Medium& directory, const Uuid& owner, std::uint64_t segment_bytes, LogContents& contents);

  void add(const Vote& vote);
  /// It replaces any entries from `index` on.
  void add(std::uint64_t index, const EntryView& entry);
  /// Drops the entries before `first_kept`, or with 0 all of them.
  void add(const Snapshot& snapshot, std::uint64_t first_kept);
  void commit();

  /// Lets the next opening tell any damage from a crash.
  void close() { writer_->seal(); }

 private:
  /// A place where the log could start. No entry before it has `next_index` or more.
  struct Mark {
    log::Position position;
    std::uint64_t next_index = 0;
  };

  void replay(Decoder batch, LogContents& contents);
  void write(Bytes bytes);
  void trim();

  std::uint64_t segment_bytes_;
  std::optional<log::Writer> writer_;
  log::RecordBuffer buffer_;
  std::size_t buffered_bytes_ = 0;
  Encoder fields_;

  Vote vote_;
  std::uint64_t next_index_ = 1;
  /// From a snapshot in the open batch.
  std::optional<std::uint64_t> first_kept_;
  std::deque<Mark> marks_;
  std::uint64_t marked_bytes_ = 0;
};

}  // namespace perdure::replica
