#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>

#include "medium/medium.hpp"
#include "process/state.hpp"

namespace perdure::process {

/// The files that a process has open for writing.
///
/// Crash invariant: a file is durable up to the length that a checkpoint records, and under its name, before
/// that checkpoint is. A file that has been closed since is synced once more.
class Outputs {
 public:
  /// While the process is paused. `link` is the descriptor's path in /proc. If the program can read the file
  /// too, what it has overwritten since a checkpoint would mislead it, so the stamp covers all of it.
  FileStamp stamp(const std::string& link, std::string path, const struct stat& status, bool is_read_too);
  /// After that, and before the checkpoint is committed.
  void sync();
  /// At the program's end. It also syncs the file system of its last working directory, for the files that it
  /// has opened and closed between two checkpoints.
  void sync_all(const std::string& directory);

  /// For a file that is read too.
  static constexpr std::uint64_t max_checked_bytes = 256 * mib;

 private:
  struct Output {
    std::unique_ptr<File> file;
    bool is_readable = true;
    FileStamp stamp{};
    /// Whether a later write is sure to give the file another time.
    bool is_stamp_settled = false;
    bool needs_sync = true;
    bool needs_name_synced = true;
    bool is_open = true;
  };

  std::map<std::pair<dev_t, ino_t>, Output> outputs_;
};

}  // namespace perdure::process
