#include "heap/engines/checkpoint/archive.hpp"

#include "base/error.hpp"

namespace perdure::detail::checkpoint {

Archive::Archive(const HeapParts& heap, const Snapshot& snapshot, const Options& options,
                 detail::Engine& engine)
    : directory_(heap.directory),
      allocator_(heap.allocator),
      fold_at_bytes_(options.fold_at_bytes),
      prefaulted_bytes_(std::min(options.prefault_bytes, heap.region.max_size_bytes())),
      log_(heap.directory.medium(), snapshot.log.view(), snapshot.log.span(), !snapshot.anchor.copies_agree),
      folder_(heap.directory, log_, snapshot.image,
              [&engine](const auto& failure) { engine.record_failure(failure); }) {
  AnchorFields fields = snapshot.fields();
  fields.address = heap.region.address();
  fields.max_size_bytes = heap.region.max_size_bytes();
  if (fields.stored() != snapshot.fields().stored()) {
    log_.update_owner_fields([&](log::OwnerFields& stored) { stored = fields.stored(); });
  }
  publish();
}

void Archive::prefault() {
  if (prefaulted_bytes_ == 0 || !log::has_line_records(directory_.medium())) return;
  // The log grows to twice the size at which a fold starts. From then on its segments are reused.
  const std::uint64_t fold_bytes = std::min(policy().start_bytes, prefaulted_bytes_);
  log_.reserve(2 * fold_bytes);
  folder_.prefault(fold_bytes, align_up(prefaulted_bytes_, chunk_bytes));
}

void Archive::close() {
  // A longer log is folded, so that the next open has little to scan.
  constexpr log::Amount longest_closed_log = {4 * mib, 2048};
  log_.seal();
  const log::Amount unfolded = log_.durable_amount();
  if (unfolded.bytes <= longest_closed_log.bytes && unfolded.records <= longest_closed_log.records) return;
  try {
    log_.leave_segment();
    folder_.fold(Folder::Readers::yield_to);
  } catch (const Error& error) {
    // Whoever only reads from a full disk should not be told that closing failed.
    if (error.code() != ErrorCode::disk_full || log_.written_bytes() != 0) throw;
  }
}

void Archive::add_stats(Stats& stats) const {
  stats.durable_epoch = log_.durable_batch();
  stats.log_bytes = log_.durable_amount().bytes;
  stats.log_written_bytes = log_.written_bytes();
  stats.image_written_bytes = folder_.written_bytes();
  stats.folds = folder_.fold_count();
}

}  // namespace perdure::detail::checkpoint
