#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <optional>

#include "medium/medium.hpp"
#include "process/state.hpp"

namespace perdure::process {

/// The files that a process has open for writing.
///
/// Crash invariant: a file is durable up to the length that a checkpoint records, and under its name, before
/// that checkpoint is. A file that has been closed since is synced once more.
class Outputs {
 public:
  /// For one that a restored process has: it may close it, or end, before its next checkpoint.
  void adopt(const std::string& link, const std::string& path);
  /// While the process is paused. `link` is the descriptor's path in /proc. If the program can read the file
  /// too, what it has overwritten since a checkpoint would mislead it, so the stamp covers all of it.
  FileStamp stamp(const std::string& link, std::string path, const struct stat& status, bool is_read_too);
  /// Then, if the checkpoint goes ahead. A file that was opened and closed between two checkpoints cannot be
  /// named. So if there are signs of one, the whole file system of the working directory is synced.
  void note_other_writes(pid_t process, const std::string& directory);
  /// After that, and before the checkpoint is committed.
  void sync();
  /// At the program's end.
  void sync_all();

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

  struct Traces {
    /// By all calls that write, and of those the pages that became dirty.
    std::uint64_t written_bytes = 0;
    std::uint64_t dirtied_bytes = 0;
    std::uint64_t directory_changed_ns = 0;
  };

  Output& find_or_open(const std::string& link, const std::string& path, const struct stat& status);

  std::map<std::pair<dev_t, ino_t>, Output> outputs_;
  std::string directory_ = ".";
  std::optional<Traces> traces_;
  /// Since those.
  std::uint64_t growth_bytes_ = 0;
  bool needs_wide_sync_ = false;
};

}  // namespace perdure::process
