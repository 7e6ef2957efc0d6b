#pragma once

// What the runtime keeps in the heap beside the service's data: how far it has come, and the replies that
// clients may ask for again. All changes are part of the batch's section.
//
// Whether a session lives depends only on the log: it ends a lifetime after its last update, by the log's
// clock. So its record may be erased at any later moment, and members need not agree on which.

#include <perdure/hash_map.hpp>
#include <perdure/heap.hpp>

#include <optional>
#include <string_view>

#include "base/uuid.hpp"
#include "replica/wire/frames.hpp"

namespace perdure::replica {

class Ledger {
 public:
  static constexpr std::string_view root_name = "perdure.replica";

  struct Head {
    std::uint64_t version = 1;
    /// Zeros until the heap has a state that the cluster's log continues.
    Uuid cluster;
    std::uint64_t position = 0;
    std::uint64_t updates = 0;
    std::uint64_t time_ms = 0;
    std::uint64_t last_session = 0;
    /// Of all replies to updates, so that members can tell if they ever gave different ones.
    std::uint64_t replies_sum = 0;
  };

  /// What to do with a run's updates.
  struct Admission {
    /// If not `done`, none is run.
    Outcome outcome = Outcome::done;
    /// How many of the first have been run before.
    std::uint64_t repeated = 0;
  };

  explicit Ledger(Heap& heap);

  /// Changes to it reach the heap with `store_head`.
  Head& head() { return head_; }
  void store_head();

  std::uint64_t open_session(std::uint64_t lifetime_ms);
  void close_session(std::uint64_t session);

  // Both come for each run in the log's order, but runs may be admitted before earlier ones are recorded.

  Admission admit(const RunHeader& run);
  /// Keeps the replies to the updates that were new, each an outcome and a text. Adds those to the `repeated`
  /// ones to `first_replies`, unless that is null.
  void record(const RunHeader& run, std::uint64_t repeated, Bytes new_replies, Encoder* first_replies);

  /// Erases a few sessions that have ended. No run may await `record`.
  void sweep();
  [[nodiscard]] std::uint64_t session_count() const;

 private:
  HashMap& records_;
  Head head_;
  std::uint64_t sweep_cursor_ = 0;
};

}  // namespace perdure::replica
