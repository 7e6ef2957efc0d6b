#pragma once

// Crash invariant: a copy is durable under another name before it gets its own, and never changes after that.
// Nothing here takes a lock or maps a file, so a network file system will do.

#include <perdure/store_options.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "stream/reading/reader.hpp"
#include "stream/task.hpp"

namespace perdure::stream {

/// One rank's copies in the second directory.
class Archive {
 public:
  /// Creates nothing yet.
  Archive(const StoreOptions& options, int rank);

  // Before the first `submit`.

  /// In order.
  [[nodiscard]] std::vector<std::int64_t> versions() const;
  [[nodiscard]] Chain open(std::int64_t version) const;
  /// Removes, durably, the copies above `version`.
  void resume(std::int64_t version);

  [[nodiscard]] bool is_due(std::int64_t version) const { return version % options_.archive_every == 0; }
  /// Waits for the last copy, and starts this one. No copy from `shared` on is removed, if that is given.
  void submit(Reader::Pinned<StoredVersion> version, const Identity& identity,
              std::optional<std::int64_t> shared);
  void wait() { copier_.wait(); }
  /// After `wait`. Removes the copies that are too many.
  void prune(std::optional<std::int64_t> shared);

  struct Progress {
    std::int64_t newest = 0;
    /// The last versions since the open whose copies succeeded, and failed.
    std::int64_t copied = 0;
    std::int64_t failed = 0;
    std::string error;  ///< Of the last copy.
    ErrorCode code = ErrorCode::io;
  };
  /// For any thread.
  [[nodiscard]] Progress progress() const;

 private:
  void copy(const StoredVersion& stored, const Identity& identity);

  StoreOptions options_;
  int rank_;
  std::unique_ptr<Medium> medium_;
  mutable std::mutex mutex_;
  Progress progress_;
  Task copier_;
};

}  // namespace perdure::stream
