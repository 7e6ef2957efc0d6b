#include "heap/engines/checkpoint/log_index.hpp"

#include <algorithm>
#include <utility>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "base/prefetch.hpp"

namespace perdure::detail::checkpoint {
namespace {

/// Comes before each run that is copied into memory.
struct CopyHeader {
  std::uint32_t size_bytes : 11;
  std::uint32_t epochs_after_first : 21;
};
constexpr std::size_t largest_copy_bytes = kib;
constexpr std::size_t prefetch_bytes = 4 * line_bytes;
constexpr std::uint64_t epochs_per_run = std::uint64_t{1} << 21;

std::uint32_t checksum_of_run(Bytes changes) { return static_cast<std::uint32_t>(checksum(changes)); }

Bytes read_run(const LogIndex::Run& run, std::vector<std::byte>& buffer) {
  if (buffer.size() < run.size_bytes) buffer.resize(run.size_bytes);
  const MutableBytes changes = MutableBytes(buffer).first(run.size_bytes);
  if (run.file->read(run.offset, changes) != changes.size() || checksum_of_run(changes) != run.checksum) {
    fail_damaged(run.file->path(), format_text("epoch {} has changed since it was checked", run.epoch));
  }
  return changes;
}

}  // namespace

LogIndex::LogIndex(log::View view, std::optional<std::uint64_t> last_epoch, std::shared_ptr<CopyArena> arena)
    : view_(std::move(view)), arena_(std::move(arena)) {
  arena_->rewind();
  span_ = log::scan(view_, last_epoch, [&](const log::Record& record) {
    const std::size_t most_copied_bytes =
        arena_->is_full() ? sizeof(Run) - sizeof(CopyHeader) : largest_copy_bytes;
    const bool is_well_formed = for_each_run(record.payload, [&](std::uint32_t chunk, Bytes changes) {
      if (chunk >= buckets_.size()) buckets_.resize(chunk + 1);
      if (changes.size() <= most_copied_bytes) return add_copy(buckets_[chunk], record.batch, changes);
      const auto offset =
          record.payload_offset + static_cast<std::uint64_t>(changes.data() - record.payload.data());
      buckets_[chunk].runs.push_back({record.file, offset, nullptr, record.batch,
                                      static_cast<std::uint32_t>(changes.size()), checksum_of_run(changes)});
    });
    if (!is_well_formed) {
      fail_damaged(record.file->path(), format_text("a record of epoch {} is malformed", record.batch));
    }
  });
  // Copies from an unfinished batch may remain behind earlier ones. `replay` stops before them.
  for (Bucket& bucket : buckets_) {
    while (!bucket.runs.empty() && bucket.runs.back().epoch > epoch()) bucket.runs.pop_back();
  }
  while (!buckets_.empty() && buckets_.back().runs.empty()) buckets_.pop_back();
}

void LogIndex::add_copy(Bucket& bucket, std::uint64_t epoch, Bytes changes) {
  const std::size_t size_bytes = sizeof(CopyHeader) + changes.size();
  const bool has_room = size_bytes <= bucket.room.size();
  if (!has_room) {
    // Doubling keeps the waste small when there are many chunks with few changes.
    bucket.room = arena_->allocate(
        std::clamp<std::uint64_t>(bucket.room_bytes, 2 * size_bytes, CopyArena::largest_piece_bytes));
    bucket.room_bytes += bucket.room.size();
  }
  if (!has_room || bucket.runs.back().file != nullptr || epoch - bucket.runs.back().epoch >= epochs_per_run) {
    bucket.runs.push_back({nullptr, 0, bucket.room.data(), epoch, 0, 0});
  }
  Run& run = bucket.runs.back();
  std::byte* const place = bucket.room.data();
  store_unaligned(place, CopyHeader{static_cast<std::uint32_t>(changes.size()),
                                    static_cast<std::uint32_t>(epoch - run.epoch)});
  std::memcpy(place + sizeof(CopyHeader), changes.data(), changes.size());
  run.size_bytes += static_cast<std::uint32_t>(size_bytes);
  bucket.room = bucket.room.subspan(size_bytes);
  // The processor cannot follow as many streams as there are chunks.
  const std::size_t ahead_end = std::min(prefetch_bytes + size_bytes, bucket.room.size());
  for (std::size_t at = prefetch_bytes; at < ahead_end; at += line_bytes)
    prefetch_line<Prefetch::to_write>(&bucket.room[at]);
}

void LogIndex::replay(std::uint64_t chunk, std::uint64_t first_epoch, std::uint64_t last_epoch,
                      ChunkContent& content) const {
  last_epoch = std::min(last_epoch, epoch());
  std::vector<std::byte> buffer;
  for (const Run& run : runs_of(chunk)) {
    if (run.epoch > last_epoch) return;
    if (run.file != nullptr) {
      if (run.epoch >= first_epoch) apply_or_fail(read_run(run, buffer), run.epoch, content);
      continue;
    }
    for (Bytes rest(run.copies, run.size_bytes); !rest.empty();) {
      const auto header = load_unaligned<CopyHeader>(rest.data());
      const std::uint64_t copy_epoch = run.epoch + header.epochs_after_first;
      if (copy_epoch > last_epoch) return;
      if (copy_epoch >= first_epoch)
        apply_or_fail(rest.subspan(sizeof header, header.size_bytes), copy_epoch, content);
      rest = rest.subspan(sizeof header + header.size_bytes);
    }
  }
}

void LogIndex::apply_or_fail(Bytes changes, std::uint64_t epoch, ChunkContent& content) const {
  if (apply_changes(changes, content)) return;
  // A copy does not remember its file.
  const File* file = view_.segments.front().file.get();
  log::scan(view_, epoch, [&](const log::Record& record) { file = record.file; });
  fail_damaged(file->path(), format_text("a change in epoch {} is malformed", epoch));
}

}  // namespace perdure::detail::checkpoint
