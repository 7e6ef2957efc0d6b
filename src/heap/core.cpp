#include "heap/core.hpp"

#include <new>
#include <utility>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "heap/placement.hpp"
#include "medium/file_header.hpp"

namespace perdure::detail {
namespace {

using checkpoint::Snapshot;

bool has_files(const Options& options) { return options.durability == Options::Durability::full; }
bool needs_engine(const Options& options) { return has_files(options) && !options.readonly; }

Options validated(const Options& options) {
  validate(options);
  return options;
}

std::uint64_t dirty_unit_bytes(const Options& options) {
  if (!needs_engine(options)) return 0;
  if (options.verify_writes) return 1;
  return options.granularity == Options::Granularity::line ? line_bytes : word_bytes;
}

std::unique_ptr<HeapDirectory> open_directory(const std::filesystem::path& path, const Options& options) {
  return std::make_unique<HeapDirectory>(
      path, options, HeapDirectory::Existing::open, [&](Medium& medium, const Uuid& owner) {
        Snapshot::create(medium, owner, plan_new_heap(medium.path(), options));
      });
}

std::filesystem::path absolute_if_possible(const std::filesystem::path& path) {
  std::error_code failure;
  const std::filesystem::path absolute = std::filesystem::absolute(path, failure);
  return failure ? path : absolute;
}

/// A reader's snapshot, and its pin on the epoch.
struct PinnedSnapshot {
  explicit PinnedSnapshot(HeapDirectory& pinned)
      : directory(pinned), snapshot(Snapshot::open_as_reader(pinned)) {}
  PinnedSnapshot(const PinnedSnapshot&) = delete;
  PinnedSnapshot& operator=(const PinnedSnapshot&) = delete;
  ~PinnedSnapshot() {
    try {
      directory.unpin();
    } catch (const Error&) {
      return;  // The pin ends with the heap instead.
    }
  }

  HeapDirectory& directory;
  Snapshot snapshot;
};

}  // namespace

HeapCore::HeapCore(const std::filesystem::path& path, const Options& options, Purpose purpose)
    : options_(validated(options)),
      path_(path.string()),
      absolute_path_(absolute_if_possible(path)),
      opened_at_depth_(fork_depth()),
      // Before any file is made, so that a tracker that is not to be had leaves nothing behind.
      tracker_(needs_engine(options) ? track::choose_tracker(options.tracker) : track::TrackerChoice{}),
      directory_(has_files(options) ? open_directory(path, options) : nullptr),
      snapshot_(open_snapshot()),
      region_(snapshot_ ? map_stored_heap(*this, path_, options, *snapshot_, purpose == Purpose::inspect)
                        : map_volatile_heap(*this, path_, options)),
      base_(region_->base()),
      // The log takes this generation before it stores anything of this opening.
      lock_token_(
          static_cast<std::uint32_t>(snapshot_ ? snapshot_->anchor.anchor.generation % UINT32_MAX : 0) + 1),
      explores_crashes_(needs_engine(options) && directory_->medium().explores_crashes()),
      events_(needs_engine(options)),
      threads_(*this, dirty_unit_bytes(options)),
      gate_(threads_),
      allocator_(path_, *region_, loader_, events_),
      reclaimer_(threads_, allocator_),
      roots_(*this),
      containers_(*this) {
  stats_at_open_.engine = name_of(options.engine.value_or(Options::Engine::checkpoint));
  stats_at_open_.medium = name_of(options.medium);
  stats_at_open_.tracker = "none";
  if (!snapshot_) return;
  stats_at_open_.uuid = directory_->uuid().to_string();
  stats_at_open_.format_version = format_version;
  stats_at_open_.durable_epoch = snapshot_->log.epoch();
  stats_at_open_.log_bytes = snapshot_->log.span().amount.bytes;
  stats_at_open_.was_closed_cleanly = snapshot_->anchor.anchor.is_sealed != 0;

  load_stored_chunks(purpose);
  if (purpose == Purpose::inspect) return;
  if (needs_engine(options)) {
    engine_ = std::make_unique<checkpoint::Engine>(
        checkpoint::HeapParts{*directory_, *region_, threads_, gate_, events_, allocator_}, *snapshot_,
        options, std::move(tracker_));
  }
  snapshot_.reset();
  loader_.finish_in_background();
}

HeapCore::~HeapCore() = default;

std::shared_ptr<const Snapshot> HeapCore::open_snapshot() {
  if (!directory_) return nullptr;
  if (!options_.readonly) return std::make_shared<Snapshot>(Snapshot::open_as_writer(*directory_));
  const auto pinned = std::make_shared<PinnedSnapshot>(*directory_);
  return {pinned, &pinned->snapshot};
}

void HeapCore::load_stored_chunks(Purpose purpose) {
  // A chunk that is not loaded has not changed, so this snapshot stays right for it whatever is folded.
  loader_.start(*region_, [snapshot = snapshot_](std::uint64_t chunk, MutableBytes memory) {
    static_cast<void>(snapshot->read_chunk(chunk, memory));
  });
  if (purpose == Purpose::inspect) return;
  if (options_.recovery == Options::Recovery::eager || options_.verify_writes) return loader_.require_all();
  // The program reads these with plain loads, which can neither wait for the disk nor throw.
  const Superblock& superblock = region_->superblock();
  for (std::uint64_t chunk = 1; chunk < superblock.chunk_count(); ++chunk) {
    if (superblock.entry(chunk).holds_plain_pointers()) loader_.require(chunk * chunk_bytes);
  }
}

void HeapCore::declare_range(Offset offset, std::uint64_t size_bytes) noexcept {
  const std::uint64_t end = region_->superblock().chunk_count() * chunk_bytes;
  if (!engine_ || size_bytes == 0 || offset < chunk_bytes || offset >= end) return;
  size_bytes = std::min(size_bytes, end - offset);
  try {
    loader_.require(offset, size_bytes);
    if (ThreadState& thread = threads_.mine(); thread.section_depth != 0)
      return thread.dirty.add(offset, size_bytes);
  } catch (const std::exception&) {
    engine_->record_failure(std::current_exception());
    return;
  }
  // A checkpoint could use up the declaration before the write happens, so watch the memory instead.
  const std::uint64_t first = chunk_of(offset);
  events_.post(first, chunk_of(offset + size_bytes - 1) - first + 1, ChunkEvent::Kind::promoted);
}

Offset HeapCore::allocate(ThreadState& thread, Space space, std::uint64_t size_bytes,
                          std::uint64_t alignment) {
  Offset block = allocator_.allocate(thread, space, size_bytes, alignment);
  if (block != 0) return block;
  reclaimer_.collect_urgently(thread);
  block = allocator_.allocate(thread, space, size_bytes, alignment);
  if (block == 0) throw std::bad_alloc();
  return block;
}

void HeapCore::require_own_block(const void* block) const {
  const Offset offset = region_->offset_of(block);
  const bool is_plain =
      region_->contains(block) && region_->superblock().entry(chunk_of(offset)).holds_plain_pointers();
  const std::optional<Block> found = is_plain ? block_containing(base_, offset) : std::nullopt;
  if (!found || found->offset != offset) allocator_.refuse_free(offset);
}

bool HeapCore::is_inherited() const { return opened_at_depth_ != fork_depth(); }

void HeapCore::refuse_write() const {
  if (engine_) engine_->throw_if_failed();
  fail(ErrorCode::readonly, "{} is open readonly. Open it without that option to change it", path_);
}

void HeapCore::require_no_section(std::string_view call) {
  if (!is_in_section()) return;
  fail(ErrorCode::misuse,
       "{}: {} was called inside a section, and would wait for it for ever. End the section first", path_,
       call);
}

void HeapCore::offer_checkpoint(ThreadState& thread) noexcept {
  if (thread.section_depth == 0 && directory_->medium().wants_checkpoint()) engine_->try_checkpoint();
}

void HeapCore::sync() {
  require_no_section("sync");
  if (engine_) engine_->sync();
}

void HeapCore::compact(Progress progress) {
  require_no_section("compact");
  require_writable();
  loader_.require_all();
  {
    const WriteScope scope(*this);
    reclaimer_.collect_urgently(scope.thread);
    allocator_.trim(scope.thread);
  }
  if (engine_) engine_->compact(progress);
}

void HeapCore::backup(const std::filesystem::path& destination, Progress progress) {
  require_no_section("backup");
  if (!directory_) fail(ErrorCode::misuse, "{}: a heap with durability=none has nothing to back up", path_);
  sync();
  Options reading = options_;
  reading.readonly = true;
  const std::unique_ptr<HeapDirectory> source = open_directory(absolute_path_, reading);
  if (source->uuid() != directory_->uuid()) {
    fail(ErrorCode::not_found, "{}: cannot back up: another heap has taken this one's path", path_);
  }
  Snapshot::open_as_reader(*source).copy_to(destination, options_, progress);
}

void HeapCore::close() {
  if (engine_) engine_->close();
}

Stats HeapCore::stats() const {
  Stats stats = stats_at_open_;
  stats.address = region_->address();
  stats.relocatable = region_->superblock().is_relocatable();
  stats.max_size_bytes = region_->max_size_bytes();
  stats.is_loading = loader_.is_running();
  stats.heap_bytes = allocator_.heap_bytes();
  stats.allocated_bytes = region_->superblock().allocated_bytes.sum();
  if (engine_) {
    engine_->add_stats(stats);
  } else if (directory_) {
    const track::TrackerChoice choice = track::choose_tracker(options_.tracker);
    stats.tracker = name_of(choice.tracker->kind());
    stats.tracker_note = choice.note;
  }
  return stats;
}

void fail_outside_heap(std::string_view what) {
  if (fork_depth() != 0) {
    fail(ErrorCode::forked,
         "{} is in no open heap. A forked child has none of its parent's heaps: open it again", what);
  }
  fail(ErrorCode::misuse, "{} is in no open heap", what);
}

}  // namespace perdure::detail
