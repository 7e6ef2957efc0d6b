#pragma once

// A checkpoint directory. It is the log and the image of the `checkpoint` engine, with a process in place of
// a heap: each 2 MiB window of the address space that holds something is given a chunk, and the first chunks
// hold the `Run` and that table. So the engine's folding, checksums and crash invariants hold here too.
//
// Crash invariant: one checkpoint is one batch of the log, so its memory and its `Run` last together or not
// at all.

#include <perdure/options.hpp>

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "heap/engines/checkpoint/folder.hpp"
#include "heap/engines/checkpoint/snapshot.hpp"
#include "process/state.hpp"

namespace perdure::process {

/// For one thread at a time, unless a member says otherwise. After a failure it stores nothing more.
class Vault {
 public:
  static constexpr std::uint64_t window_bytes = detail::chunk_bytes;

  /// Takes the directory's lock. Creates it if the options allow.
  Vault(const std::filesystem::path& path, const Options& options);

  /// The last whole checkpoint when the directory was opened, if there was one.
  [[nodiscard]] const std::optional<Run>& found() const { return found_; }
  /// The starts of its windows that hold something.
  [[nodiscard]] std::vector<std::uint64_t> windows() const;
  /// Fills zeroed `memory` with one of them, and returns how much it has used. Any thread may call it, until
  /// the first change.
  [[nodiscard]] std::uint64_t read_window(std::uint64_t start, MutableBytes memory) const;

  // The changes of the next checkpoint, in whole words.

  void write(std::uint64_t address, Bytes bytes);
  /// As `write`, but stores only the words that differ from the last time.
  void write_stack(std::uint64_t address, Bytes bytes);
  /// Of whole pages.
  void clear(Range range);

  struct Committed {
    std::uint64_t number = 0;
    std::uint64_t log_bytes = 0;
    /// Of those, the stacks' words with their headers.
    std::uint64_t stack_bytes = 0;
  };
  /// Durable on return. It drops the windows that no region of the run touches.
  Committed commit(Run run);

  /// With `tidies`, first folds the log, and so gives back the space of what was dropped.
  void close(bool tidies);

  [[nodiscard]] const Uuid& identity() const { return directory_.uuid(); }

 private:
  using Page = std::array<std::byte, page_size>;

  void read_run();
  void add(std::uint64_t offset, Bytes bytes);
  void store(std::uint64_t address, Bytes bytes);
  std::uint64_t chunk_for(std::uint64_t window);
  void drop_windows_outside(const std::vector<Region>& regions);
  void forget_stack_pages(Range range);
  [[nodiscard]] detail::checkpoint::FoldPolicy policy() const;
  void throw_if_folding_failed();

  std::uint64_t fold_at_bytes_;
  detail::HeapDirectory directory_;
  /// Until the first change.
  std::optional<detail::checkpoint::Snapshot> snapshot_;
  std::optional<Run> found_;

  /// From a window's start to its chunk.
  std::map<std::uint64_t, std::uint64_t> chunks_;
  std::set<std::uint64_t> free_chunks_;
  std::uint64_t next_chunk_;
  /// What the directory holds of the run, and of the stacks' pages.
  std::vector<std::byte> stored_run_;
  std::map<std::uint64_t, Page> stack_pages_;
  std::uint64_t stack_bytes_ = 0;
  std::uint64_t logged_bytes_ = 0;

  detail::checkpoint::DeltaEncoder encoder_;
  std::optional<log::Writer> log_;
  std::mutex failure_mutex_;
  std::exception_ptr fold_failure_;
  std::optional<detail::checkpoint::Folder> folder_;
};

}  // namespace perdure::process
