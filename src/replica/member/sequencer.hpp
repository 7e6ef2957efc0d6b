#pragma once

#include <deque>
#include <memory>

#include "base/uuid.hpp"
#include "replica/consensus/consensus.hpp"
#include "replica/machine/entry.hpp"

namespace perdure::replica {

/// Checks a frame of requests, and parts it. Throws `Error` if it is malformed.
struct Requests {
  explicit Requests(Bytes payload);

  /// As a `Command::run` holds it. Empty if there is no update.
  Bytes run;
  /// As `Waiters` hold them.
  Bytes reads;
};

/// Gathers the leader's requests into entries. While some entries are on their way, all that arrives joins
/// the next, so entries grow with the load and a lone request waits for nothing.
///
/// A read waits for the next entry, even an empty one. That entry is proposed after the read arrived, so its
/// commit proves that this member still led then, and that all acknowledged updates lie before it.
class Sequencer {
 public:
  void add(std::shared_ptr<Outlet> outlet, const Requests& requests);
  void add(std::shared_ptr<Outlet> outlet, Command command, Bytes fields = {});
  /// Has an entry follow, even if nothing is added.
  void add_nothing() { open_draft(); }

  void propose(Consensus& consensus);
  /// Who waits for this committed entry. Null unless it is the oldest of this sequencer's.
  std::unique_ptr<Waiters> claim(Bytes entry);
  /// When the lead is lost.
  void clear();

  /// If so, no more requests should be read for now.
  [[nodiscard]] bool is_full() const;

 private:
  struct Draft {
    Proposal entry;
    std::unique_ptr<Waiters> waiters = std::make_unique<Waiters>();

    [[nodiscard]] std::size_t size_bytes() const {
      return entry.bytes().size() + waiters->reads.size() + waiters->callers.size() * sizeof(Waiters::Caller);
    }
  };
  struct Proposed {
    std::uint64_t tag;
    std::size_t size_bytes;
    std::unique_ptr<Waiters> waiters;
  };

  Draft& open_draft();

  std::deque<Draft> drafts_;
  std::deque<Proposed> proposed_;
  std::size_t proposed_bytes_ = 0;
  std::uint64_t last_tag_ = random_word();
};

}  // namespace perdure::replica
