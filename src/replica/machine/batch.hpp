#pragma once

#include <deque>
#include <vector>

#include "replica/machine/executor.hpp"
#include "replica/machine/ledger.hpp"

namespace perdure::replica {

/// What a machine has done since it started.
struct Tally {
  std::uint64_t entries = 0;
  std::uint64_t requests = 0;
  std::uint64_t concurrent_requests = 0;
  std::uint64_t compared_at = 0;
  std::uint64_t diverged_at = 0;
};

/// Turns entries into calls of the service, and those into replies.
///
/// Members cut the same log into different batches. So all that they must agree on is decided in `add`, entry
/// by entry, or by requests that run as if in the log's order.
class Batch {
 public:
  Batch(Service& service, Executor& executor) : service_(service), executor_(executor) {}

  /// The section is null if no job has an entry. All three last until the last `settle`, as do the jobs.
  void begin(Ledger& ledger, const Section* section, Results& results);
  /// An entry that the heap holds already is passed over, and not read.
  void add(const Job& job);
  /// Runs what has been added, and makes the replies.
  void settle();

  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  /// One caller's requests. Their operations lie side by side, and in their order.
  struct Group {
    const std::shared_ptr<Outlet>* outlet = nullptr;
    RunHeader run{};
    Ledger::Admission admission{};
    Bytes reads{};
    std::size_t first_operation = 0;
  };

  void pass_over(const Job& job);
  void add_command(Decoder& entry, const std::shared_ptr<Outlet>* outlet, Bytes reads);
  void add_group(Group group, Decoder& updates);
  Operation& add_operation(std::string_view request);
  void compare(const StateDigest& leaders);
  void record(const Group& group, std::span<const Operation> operations);
  void answer(const Group& group, std::span<const Operation> operations);

  Service& service_;
  Executor& executor_;
  Tally tally_;
  /// The last few, for the comparisons that follow them.
  std::deque<StateDigest> digests_;

  Ledger* ledger_ = nullptr;
  const Section* section_ = nullptr;
  Results* results_ = nullptr;
  std::vector<Group> groups_;
  /// Only the first `operation_count_` are in use. The rest keep their memory.
  std::vector<Operation> operations_;
  std::size_t operation_count_ = 0;
  Encoder new_replies_;
  Encoder first_replies_;
};

}  // namespace perdure::replica
