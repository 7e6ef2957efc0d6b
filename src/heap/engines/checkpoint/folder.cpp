#include "heap/engines/checkpoint/folder.hpp"

#include <algorithm>
#include <utility>

#include "base/threads.hpp"
#include "heap/engines/checkpoint/image_writer.hpp"

namespace perdure::detail::checkpoint {
namespace {

/// Recovery pays for each record, however small, so a log of many is folded early. Twice this
/// many, of a few hundred bytes each, still fit a `CopyArena` and replay within a second.
constexpr std::uint64_t start_records = std::uint64_t{1} << 19;

}  // namespace

// A fold rewrites at most the heap. Starting at 0.6 of that bounds the extra writing, and leaves room for
// as much log again within a total of 2.5 times the heap.
FoldPolicy::FoldPolicy(std::uint64_t fold_at_bytes, std::uint64_t heap_bytes)
    : start_bytes(fold_at_bytes != 0 ? fold_at_bytes : std::max(32 * mib, heap_bytes / 5 * 3)),
      segment_bytes(std::max(std::clamp(start_bytes / 4, 16 * kib, 32 * mib), start_bytes / 64)) {}

bool FoldPolicy::is_due(const log::Amount& log) const {
  return log.bytes >= start_bytes || log.records >= start_records;
}

bool FoldPolicy::is_overdue(const log::Amount& log) const {
  return log.bytes >= 2 * start_bytes || log.records >= 2 * start_records;
}

Folder::Folder(HeapDirectory& directory, log::Writer& log, Image image,
               std::function<void(std::exception_ptr)> on_failure)
    : directory_(directory), log_(log), image_(std::move(image)), on_failure_(std::move(on_failure)) {}

void Folder::prefault(std::uint64_t log_bytes, std::uint64_t image_bytes) {
  prefaulted_arena_ = std::make_shared<CopyArena>();
  prefaulted_arena_->prefault(log_bytes);
  File& image = image_.data();
  if (image.size() < image_bytes) image.resize(image_bytes);
  image.prepare_for_appends(0, image_bytes);
}

void Folder::request() {
  const std::lock_guard lock(mutex_);
  if (is_requested_ || is_stopped_) return;
  if (!background_.joinable()) background_ = start_background_thread("perdure-fold", [this] { run(); });
  is_requested_ = true;
  changed_.notify_all();
}

void Folder::wait_for_background() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !is_requested_ || is_blocked_ || is_stopped_; });
}

bool Folder::is_busy() {
  const std::lock_guard lock(mutex_);
  return is_requested_ && !is_blocked_ && !is_stopped_;
}

void Folder::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
  }
  is_cancelling_ = true;
  changed_.notify_all();
  if (background_.joinable()) background_.join();
  is_cancelling_ = false;
}

void Folder::run() {
  constexpr std::chrono::milliseconds arena_idle_time{500};
  const auto has_work = [&] { return is_requested_ || is_stopped_; };
  std::shared_ptr<CopyArena> arena;
  std::unique_lock lock(mutex_);
  while (true) {
    if (!changed_.wait_for(lock, arena_idle_time, has_work)) {
      lock.unlock();
      arena.reset();
      lock.lock();
      changed_.wait(lock, has_work);
    }
    if (is_stopped_) return;
    lock.unlock();
    bool has_failed = false;
    try {
      if (!arena) arena = prefaulted_arena_ ? prefaulted_arena_ : std::make_shared<CopyArena>();
      fold_with(arena, Readers::wait_for, {});
    } catch (...) {
      has_failed = true;
    }
    lock.lock();
    is_requested_ = false;
    is_stopped_ = is_stopped_ || has_failed;
    changed_.notify_all();
  }
}

void Folder::set_blocked(bool is_blocked) {
  const std::lock_guard lock(mutex_);
  is_blocked_ = is_blocked;
  changed_.notify_all();
}

bool Folder::wait_for_readers(std::uint64_t epoch, Readers readers) {
  constexpr std::chrono::milliseconds poll_interval{5};
  // Readers that pin after this see at least `epoch`, so the wait ends however many come.
  directory_.publish_epoch(epoch);
  if (!directory_.is_pinned_before(epoch)) return true;
  if (readers == Readers::yield_to) return false;
  set_blocked(true);
  while (!is_cancelling_ && directory_.is_pinned_before(epoch)) std::this_thread::sleep_for(poll_interval);
  set_blocked(false);
  return !is_cancelling_;
}

void Folder::fold(Readers readers, std::optional<Progress> progress) {
  fold_with(std::make_shared<CopyArena>(), readers, progress);
}

void Folder::fold_with(const std::shared_ptr<CopyArena>& arena, Readers readers,
                       std::optional<Progress> progress) {
  const std::lock_guard folding(fold_mutex_);
  bool is_in_program = false;
  try {
    fold_files(arena, readers, [&](std::uint64_t done, std::uint64_t total) {
      if (!progress) return;
      // The program may write or sync from here, and so must not be made to wait for this fold.
      set_blocked(is_in_program = true);
      (*progress)(done, total);
      set_blocked(is_in_program = false);
    });
  } catch (...) {
    set_blocked(false);
    if (!is_in_program) on_failure_(std::current_exception());
    throw;
  }
}

void Folder::fold_files(const std::shared_ptr<CopyArena>& arena, Readers readers, Progress progress) {
  const log::Writer::Durable durable = log_.durable();
  const std::uint64_t epoch = durable.end.batch - 1;
  if (durable.end == durable.view.anchor.start || !wait_for_readers(epoch, readers)) return;

  // Scanning again checks the log's checksums, so that damage is never copied under a fresh seal.
  const LogIndex index(durable.view, epoch, arena);
  const std::uint64_t sealed_chunks = AnchorFields::from(durable.view.anchor.owner_fields).sealed_chunks;
  // Where syncs are cheap, it is better that each chunk is still in the cache when it is written.
  ImageWriter writer(image_, epoch,
                     log::has_line_records(directory_.medium()) ? 1 : ImageWriter::disk_batch_buffers);
  for (std::uint64_t chunk = 0; chunk < index.chunk_count(); ++chunk) {
    if (is_cancelling_) return;
    if (chunk < sealed_chunks && index.runs_of(chunk).empty()) continue;
    const std::uint64_t written_before = writer.written_bytes();
    writer.add(chunk, image_.read_chunk(chunk, index, writer.next_buffer()));
    if (chunk + 1 == index.chunk_count()) writer.flush();
    written_bytes_ += writer.written_bytes() - written_before;
    progress(chunk + 1, index.chunk_count());
  }
  const auto update = [&](log::OwnerFields& stored) {
    AnchorFields fields = AnchorFields::from(stored);
    fields.sealed_chunks = std::max(sealed_chunks, index.chunk_count());
    if (index.chunk_count() != 0) fields.image_bytes = image_.data().size();
    stored = fields.stored();
  };
  // A reader pins before it reads the anchor, and stays pinned for as long as it reads the log.
  log_.trim(durable, update, [&] {
    return directory_.is_pinned_before(log::count_limit) ? log::Trimmed::may_be_read : log::Trimmed::unread;
  });
  ++fold_count_;
}

}  // namespace perdure::detail::checkpoint
