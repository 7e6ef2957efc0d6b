#pragma once

// What the log's entries hold, and what only the leader knows of them. docs/format-replica.md has the layout.

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "replica/wire/frames.hpp"

namespace perdure::replica {

inline constexpr std::uint64_t entry_version = 1;

struct EntryHeader {
  /// Tells the proposer which of its entries this is.
  std::uint64_t tag = 0;
  std::uint64_t version : 8 = entry_version;
  /// The leader's clock, in milliseconds since 1970.
  std::uint64_t time_ms : 56 = 0;
};

/// After the header come commands: one of these bytes, and its fields.
enum class Command : std::uint8_t {
  end,            ///< Also the entry's padding.
  run,            ///< A `RunHeader` and its updates.
  open_session,   ///< Its lifetime in milliseconds, and the session that it replaces or 0.
  close_session,  ///< The session.
  digest,         ///< Each member sums up its state.
  compare,        ///< The leader's `StateDigest`, for each member to compare with its own.
};

struct StateDigest {
  std::uint64_t updates = 0;
  std::uint64_t value = 0;
};

/// The way back to one connection. The threads that make replies hold it too.
struct Outlet {
  /// A connection's reads are not run while this much waits for it.
  static constexpr std::size_t max_unsent_bytes = 32 * mib;

  std::uint64_t connection = 0;
  /// Replies that are on their way to the connection, and those that wait in its buffer.
  std::atomic<std::size_t> made_bytes = 0;
  std::atomic<std::size_t> buffered_bytes = 0;
};

/// Who waits for an entry. Reads are here and not in the log, since no other member runs them.
struct Waiters {
  struct Caller {
    /// Null if nobody waits.
    std::shared_ptr<Outlet> outlet;
    /// Whether the entry's next command is this caller's.
    bool has_command = false;
    /// Its part of `reads`: for each, how many of its updates lie between the last and this one, and a text.
    std::size_t reads_bytes = 0;
  };

  std::vector<Caller> callers;
  std::string reads;
};

struct Job {
  /// 0 for stale reads, which have no entry.
  std::uint64_t position = 0;
  Bytes entry{};
  std::unique_ptr<Waiters> waiters{};
};

/// What a batch leaves for the loop's thread to do.
struct Results {
  struct Frame {
    std::shared_ptr<Outlet> outlet;
    Kind kind = Kind::replies;
    Encoder payload{};
    /// Its share of the outlet's `made_bytes`.
    std::size_t counted_bytes = 0;
  };
  /// This member has led a `Command::digest`, and is to propose the comparison.
  struct Digested {
    std::shared_ptr<Outlet> outlet;
    StateDigest digest;
  };
  struct Compared {
    std::shared_ptr<Outlet> outlet;
    std::uint64_t position = 0;
  };

  std::vector<Frame> frames;
  std::vector<Digested> digested;
  std::vector<Compared> compared;
};

}  // namespace perdure::replica
