#pragma once

// Threads: one at a time.
//
// Crash invariants:
//  1. A version's bytes, and its segment's name, are durable before the anchor counts it. Nothing that the
//     anchor does not count is read, so a torn tail needs no repair.
//  2. A version starts on a sector, so writing it never changes one that was acknowledged.
//  3. The anchor moves past a segment before the segment is removed or used again.
//  4. A rewind is one change of the anchor. What it drops is then erased, so that it cannot come back if the
//     files are later cut short.

#include <perdure/store_options.hpp>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "stream/stored/catalog.hpp"
#include "stream/writing/batch.hpp"

namespace perdure::stream {

/// What turns a version that is partly on the medium into a durable one.
struct Remainder {
  std::uint64_t segment = 0;
  std::int64_t version = 0;
  std::uint64_t generation = 0;
  std::vector<Write> writes;
};

/// The writer's side of one rank's directory: its lock, its segments, and its anchor.
class RankLog {
 public:
  /// Takes the lock, and changes nothing. Null if there is no store for this rank.
  static std::unique_ptr<RankLog> find(const std::filesystem::path& store, int rank,
                                       const StoreOptions& options);
  static std::unique_ptr<RankLog> create(const std::filesystem::path& store, const Identity& identity,
                                         const StoreOptions& options);

  RankLog(std::unique_ptr<Medium> medium, std::unique_ptr<File> lock, const StoreOptions& options);

  [[nodiscard]] const Head& head() const { return head_; }
  [[nodiscard]] std::int64_t cut_off() const { return cut_off_; }
  [[nodiscard]] const std::string& path() const { return medium_->path(); }
  /// For any thread.
  [[nodiscard]] std::uint64_t written_bytes() const { return channel_.total_bytes(); }

  // Before the first batch.

  /// Commits the version that the last writer had staged, if `remainder` makes it whole.
  void complete(const Remainder& remainder);
  /// Of a kept version.
  [[nodiscard]] Origin origin_of(std::int64_t version);
  /// Becomes the writer, from a kept version or from 0.
  void resume(std::int64_t version, const Identity& identity, const Origin& writer);
  /// The same, from a version that comes from elsewhere and replaces all.
  void restore(const StoredVersion& stored, const Identity& identity, const Origin& writer);

  /// The next version, or another try at it. `is_partial` says that it may hold only changes, to arrays of
  /// `live_bytes` in all. If it starts at `SegmentHeader::first_offset`, it must hold them whole anyway.
  std::unique_ptr<Batch> begin(bool is_partial, std::uint64_t live_bytes);
  /// Makes what has been written of a batch durable.
  void sync(CallSite site = CallSite::current());
  /// After `sync`. Collection stops at `common`, if given: the newest version that all ranks have.
  void commit(const Batch& batch, std::optional<std::int64_t> common);
  /// The writes that are left of the open batch, with what else `complete` needs.
  [[nodiscard]] Remainder remainder(std::vector<Write> writes) const;

  /// Collects, and tells readers that the writer has finished.
  void finish(std::optional<std::int64_t> common);
  /// Only collects, for a store that nobody is writing.
  void collect(std::optional<std::int64_t> common);

 private:
  struct OpenSegment {
    SegmentHeader header;
    std::uint64_t end = SegmentHeader::first_offset;
    bool has_durable_name = true;
  };

  void load(std::unique_ptr<Catalog> catalog);
  void start_segment(std::int64_t first_version);
  void publish(Head head);
  void publish_kept(Head head, std::optional<std::int64_t> common);
  [[nodiscard]] bool is_pinned(std::uint64_t segment) const;
  std::optional<std::uint64_t> sweep(bool keeps_a_spare);
  void erase_segment(std::uint64_t segment);

  std::unique_ptr<Medium> medium_;
  std::unique_ptr<File> lock_;
  std::string anchor_path_;
  std::int64_t keep_;
  std::uint64_t segment_bytes_;
  Channel channel_;
  std::optional<log::AnchorFile> anchor_;
  std::unique_ptr<Catalog> found_;  ///< Until `resume`.
  Head head_;
  std::int64_t cut_off_ = 0;
  std::map<std::uint64_t, std::int64_t> starts_;  ///< The first version of each segment in use.
  std::set<std::uint64_t> retired_;
  /// Those of segments that may be written again. On persistent memory they keep their pages mapped.
  std::map<std::uint64_t, Sink> sinks_;
  std::optional<OpenSegment> open_;
};

}  // namespace perdure::stream
