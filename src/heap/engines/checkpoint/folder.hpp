#pragma once

#include <perdure/heap.hpp>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "heap/directory.hpp"
#include "heap/engines/checkpoint/image.hpp"
#include "log/writer.hpp"

namespace perdure::detail::checkpoint {

/// When the log is long enough to fold, and when it is too long to add to.
struct FoldPolicy {
  /// `fold_at_bytes` is the option, which is 0 unless the user set it.
  FoldPolicy(std::uint64_t fold_at_bytes, std::uint64_t heap_bytes);

  [[nodiscard]] bool is_due(const log::Amount& log) const;
  [[nodiscard]] bool is_overdue(const log::Amount& log) const;

  std::uint64_t start_bytes;
  std::uint64_t segment_bytes;
};

/// Folds the log into the image, from the files alone: it never looks at the heap's memory, and so never
/// holds writers up. Any thread may call any member.
class Folder {
 public:
  /// `on_failure` gets the failure of any fold.
  Folder(HeapDirectory& directory, log::Writer& log, Image image,
         std::function<void(std::exception_ptr)> on_failure);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { stop(); }

  /// Before any fold: takes the page faults of folding this much log into an image of this size.
  void prefault(std::uint64_t log_bytes, std::uint64_t image_bytes);

  /// Starts a fold in the background, unless one is running.
  void request();

  /// Waits for the background fold to end. Returns early if a fold waits for a reader or for the program.
  void wait_for_background();

  /// Whether that would wait.
  [[nodiscard]] bool is_busy();

  /// Abandons the background fold, and starts no other.
  void stop();

  enum class Readers { wait_for, yield_to };

  /// Folds all that is durable now, on this thread. Does nothing if it yields to a reader.
  void fold(Readers readers, std::optional<Progress> progress = {});

  [[nodiscard]] std::uint64_t fold_count() const { return fold_count_.load(); }
  [[nodiscard]] std::uint64_t written_bytes() const { return written_bytes_.load(); }

 private:
  void run();
  void fold_with(const std::shared_ptr<CopyArena>& arena, Readers readers, std::optional<Progress> progress);
  void fold_files(const std::shared_ptr<CopyArena>& arena, Readers readers, Progress progress);
  bool wait_for_readers(std::uint64_t epoch, Readers readers);
  void set_blocked(bool is_blocked);

  HeapDirectory& directory_;
  log::Writer& log_;
  Image image_;
  std::function<void(std::exception_ptr)> on_failure_;

  std::shared_ptr<CopyArena> prefaulted_arena_;  ///< If there is one, it is kept however idle.

  std::mutex fold_mutex_;  ///< Held throughout a fold.
  std::atomic<std::uint64_t> fold_count_ = 0;
  std::atomic<std::uint64_t> written_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_requested_ = false;
  bool is_blocked_ = false;
  bool is_stopped_ = false;
  std::atomic<bool> is_cancelling_ = false;
  std::thread background_;
};

}  // namespace perdure::detail::checkpoint
