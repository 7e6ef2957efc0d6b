#pragma once

// A member's state: its heap, with the service and the ledger over it. Any thread may call any member.
//
// Crash invariants:
//  1. One section holds a batch's updates, the replies to them, and the position of its last entry. So the
//     heap is always at an entry's end, and an entry takes effect once however often the log delivers it.
//  2. After a failure within a batch, the heap stores nothing more.
//  3. A copy replaces the heap only if it is further on, so the heap never goes back past a sync.
//
// Replies need no sync: the cluster's log is durable, and a restart runs its tail again.

#include <perdure/heap.hpp>

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>

#include "replica/machine/batch.hpp"
#include "replica/machine/spool.hpp"

namespace perdure::replica {

class Machine {
 public:
  /// Takes over `heap`, which is open at `path` with `options`.
  Machine(Heap heap, std::filesystem::path path, const Options& options, Service& service, unsigned workers,
          std::optional<std::uint64_t> shuffle_seed);

  /// Makes the present contents the start of this cluster's log, durably.
  void found(const Uuid& cluster);
  /// Zeros until `found` or `replace`.
  [[nodiscard]] Uuid cluster() const;

  /// Once this or `replace` has thrown, the machine is of no further use.
  void run(std::span<const Job> jobs, Results& results);

  /// Puts the staged copy in the heap's place, unless the heap is the cluster's and already at
  /// `least_position`, which the copy is known to have reached. Returns whether it did.
  bool replace(const Uuid& cluster, std::uint64_t least_position);

  /// Adds all later entries to `spool`, for as long as that lasts. Returns the position before them.
  std::uint64_t tap(const std::shared_ptr<Spool>& spool);

  [[nodiscard]] std::uint64_t position() const { return position_.load(); }
  [[nodiscard]] std::uint64_t durable_position() const { return durable_position_.load(); }
  void sync();
  [[nodiscard]] Tally tally() const;
  [[nodiscard]] std::uint64_t session_count();
  void throw_if_failed();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const Options& options() const { return options_; }
  void close();

 private:
  Ledger& ledger();
  void open_roots();
  void publish();
  void run_in_section(std::span<const Job> jobs, const Section* section, Results& results);

  std::filesystem::path path_;
  Options options_;
  Service& service_;

  /// For all that reads or changes the heap's contents. It is taken before `heap_mutex_`.
  std::mutex turn_;
  /// Shared by a sync, and held alone while the heap is replaced.
  std::shared_mutex heap_mutex_;
  Heap heap_;
  /// None after a failure.
  std::optional<Ledger> ledger_;
  std::exception_ptr failure_;
  Executor executor_;
  Batch batch_;
  std::vector<std::weak_ptr<Spool>> spools_;
  Clock::time_point next_sweep_;

  std::atomic<std::uint64_t> position_ = 0;
  std::atomic<std::uint64_t> durable_position_ = 0;
  mutable std::mutex published_mutex_;
  Uuid cluster_;
  Tally tally_;
};

}  // namespace perdure::replica
