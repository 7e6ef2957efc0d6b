#pragma once

// The one seam to the Raft engine. Only this folder includes libraft's headers.
//
// Entries are numbered from 1 by their *position*, which leaves out the engine's own entries. A snapshot
// holds only a position.
//
// Crash invariant: no snapshot is stored, taken or received, before the heap is durable at its position. So
// the log always reaches back to the heap, and the heap is never set back to a snapshot.

#include <perdure/replica/status.hpp>

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/uuid.hpp"
#include "medium/medium.hpp"
#include "net/loop.hpp"
#include "net/socket.hpp"

namespace perdure::replica {

/// An entry in the making, in memory that the engine can take over.
class Proposal {
 public:
  void append(Bytes bytes);
  [[nodiscard]] MutableBytes bytes() const { return {memory_.get(), size_bytes_}; }

 private:
  friend class Consensus;
  struct Free {
    void operator()(std::byte* memory) const noexcept;
  };

  std::unique_ptr<std::byte, Free> memory_;
  std::size_t size_bytes_ = 0;
  std::size_t capacity_bytes_ = 0;
};

/// All is called on the loop's thread, and nothing throws once it has started.
class Consensus {
 public:
  /// The engine's callbacks. Only `on_change` may call `Consensus` back.
  class Host {
   public:
    /// A committed entry, padded with zeros. After each start they begin again at the last snapshot. The
    /// bytes last until `is_durable` has held for this position.
    virtual void apply(std::uint64_t position, Bytes entry) = 0;
    /// Whether the heap is durable at this position. If not, the host sees to it and then calls `resume`.
    virtual bool is_durable(std::uint64_t position) = 0;
    /// The leader's log no longer reaches back to this member's, and starts after `position`.
    virtual void on_behind(MemberId leader, std::uint64_t position) = 0;
    /// This member has won or lost the lead. If it has won, it must propose an entry before it returns.
    virtual void on_change() = 0;
    /// It has stopped, and sends and applies nothing more.
    virtual void on_failure(std::exception_ptr failure) = 0;
    /// Likewise, but a new `Consensus` over the same files can go on.
    virtual void on_restart_wanted() = 0;
    /// Connects to another member. It runs on a thread of its own, and may wait and throw.
    virtual net::Socket connect(const Seat& seat) = 0;

   protected:
    ~Host() = default;
  };

  struct Settings {
    Seat self;
    /// It holds an `EntryLog` of this owner.
    Medium& directory;
    Uuid owner;
    std::chrono::milliseconds election_timeout{};
    std::uint64_t log_bytes = 0;
  };

  Consensus(net::Loop& loop, Host& host, const Settings& settings);
  Consensus(const Consensus&) = delete;
  Consensus& operator=(const Consensus&) = delete;
  /// Runs the loop until the engine has closed, so no callback may destroy it.
  ~Consensus();

  /// Stores the first members in an empty log, before `start`.
  void found(const std::vector<Seat>& founders);
  /// Throws if the heap, which is at `heap_position`, is older than the log's start.
  void start(std::uint64_t heap_position);

  /// Takes a connection on which another member will send.
  void adopt(const Seat& sender, net::Socket socket);
  /// Goes on with what has waited for `Host::is_durable`.
  void resume();

  /// False while it hands over.
  [[nodiscard]] bool is_leader() const;
  /// 0 if it knows none.
  [[nodiscard]] MemberId leader() const;
  [[nodiscard]] std::uint64_t term() const;
  [[nodiscard]] std::uint64_t snapshot_position() const;
  [[nodiscard]] std::vector<Seat> seats() const;

  // For the leader.

  /// If it fails, the lead is lost. If it does not, the entry is applied or the lead is lost.
  bool propose(Proposal entry);

  /// Whether `seats` is committed, with no change under way. The next four do nothing otherwise.
  [[nodiscard]] bool is_settled() const;
  /// Without a vote.
  void add(const Seat& seat);
  /// Gives the vote once that member has the whole log.
  void promote(MemberId id);
  void remove(MemberId id);
  /// With 0, to the voter that is furthest on.
  void transfer(MemberId id);

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace perdure::replica
