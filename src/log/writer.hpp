#pragma once

// Threads: one at a time appends, seals and starts segments. Any may call the rest meanwhile.
//
// Crash invariants:
//  1. A batch is synced before the next one is written, so only the last can be torn.
//  2. A segment's records, and the next segment and its name, are synced before the anchor names that one.
//     So every segment that the anchor names exists, and only the last can be torn.
//  3. The anchor is unsealed, with a new generation, before the first append of each opening.
//  4. The anchor moves past a segment before the segment is removed or used again.
//  5. After a failed write or sync nothing more is written: the medium's cache can no longer be trusted.

#include <perdure/detail/function_ref.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>

#include "log/reader.hpp"
#include "log/segment_supply.hpp"

namespace perdure::log {

class Writer {
 public:
  /// Makes an empty, sealed log whose next batch is `first_batch`. The caller syncs the directory.
  static void create(Medium& medium, const Uuid& owner, std::uint64_t first_batch, std::uint64_t generation,
                     const OwnerFields& owner_fields);

  /// Continues the log of `view` after `whole`, which a scan found. If the last writer did not seal it,
  /// first makes `whole` durable, drops what follows and seals it, using no new disk space.
  Writer(Medium& medium, View view, const Span& whole, bool anchor_needs_rewrite);

  /// Adds the first `payload_bytes` of `buffer` to the open batch.
  void append(RecordBuffer& buffer, std::size_t payload_bytes);

  struct Committed {
    std::uint64_t batch = 0;
    Amount amount;  ///< Of the whole log, less what has been trimmed.
  };
  /// Adds them as its last record. The batch is durable on return. Within a segment this costs one
  /// write, one sync and one lock.
  Committed commit(RecordBuffer& buffer, std::size_t payload_bytes);
  [[nodiscard]] bool has_open_batch() const { return part_ != 0; }

  /// Records that the log ends with the last commit, so that any damage to it can be told from a crash.
  void seal();

  /// Moves on to a small new segment, so that a trim can remove the present one.
  void leave_segment();
  /// On persistent memory, gets about this much ready for appends now.
  void reserve(std::uint64_t size_bytes);
  /// Segments double in size up to this.
  void set_segment_limit(std::uint64_t size_bytes) { segment_limit_bytes_ = size_bytes; }

  /// The log through its last commit, and where that ends.
  struct Durable {
    View view;
    Position end;
    Amount amount;
  };
  [[nodiscard]] Durable durable() const;
  [[nodiscard]] std::uint64_t durable_batch() const;
  [[nodiscard]] Amount durable_amount() const;
  [[nodiscard]] std::uint64_t written_bytes() const;

  /// Drops all of `folded`, and in the same atomic step lets `update` change the owner's fields.
  void trim(const Durable& folded, detail::FunctionRef<void(OwnerFields&)> update);
  /// The same, and asks `find_readers` after that step whether the dropped files may be written again.
  void trim(const Durable& folded, detail::FunctionRef<void(OwnerFields&)> update,
            detail::FunctionRef<Trimmed()> find_readers);
  void update_owner_fields(detail::FunctionRef<void(OwnerFields&)> update);

 private:
  void recover(const Span& whole, bool anchor_needs_rewrite);
  void remove_stray_segments();
  void write_record(RecordBuffer& buffer, std::size_t payload_bytes, bool ends_batch);
  void unseal();
  [[nodiscard]] std::uint64_t next_segment_bytes(std::uint64_t record_size_bytes) const;
  void start_segment(std::uint64_t size_bytes, std::uint64_t least_bytes);
  void write_zeros_ahead(std::uint64_t record_end);
  void change_anchor(detail::FunctionRef<void(Anchor&)> change);
  void guard(detail::FunctionRef<void()> step);

  Medium& medium_;
  const std::uint64_t unit_bytes_;
  SegmentSupply supply_;

  std::mutex anchor_mutex_;  ///< Held across a change's I/O, and taken before `mutex_`.
  AnchorFile anchor_file_;

  mutable std::mutex mutex_;
  Durable durable_;
  std::uint64_t written_bytes_ = 0;
  std::exception_ptr failure_;
  std::atomic<bool> has_failed_ = false;

  // The appending thread's.
  Segment segment_;  ///< Its `file` is the one to append through.
  std::uint64_t offset_ = 0;
  std::uint64_t batch_ = 0;
  std::uint32_t part_ = 0;
  Amount open_amount_;
  std::optional<std::uint64_t> generation_;  ///< None while the log is sealed.
  std::uint64_t segment_limit_bytes_ = 0;
  std::uint64_t zeroed_end_ = 0;
  std::uint64_t small_commits_ = 0;
};

}  // namespace perdure::log
