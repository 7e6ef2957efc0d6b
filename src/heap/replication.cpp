#include "heap/replication.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/mapping.hpp"
#include "heap/access.hpp"
#include "heap/core.hpp"
#include "heap/staging.hpp"

namespace perdure::detail {
namespace {

/// Throws if there is no heap.
HeapDirectory directory_for_reading(const std::filesystem::path& path, Options options) {
  options.readonly = true;
  return {path, options, HeapDirectory::Existing::open, [](Medium&, const Uuid&) {}};
}

}  // namespace

struct HeapSource::Parts {
  Parts(const std::filesystem::path& path, const Options& options)
      : directory(directory_for_reading(path, options)),
        snapshot(checkpoint::Snapshot::open_as_reader(directory)) {}

  HeapDirectory directory;
  checkpoint::Snapshot snapshot;
  Mapping buffer{chunk_bytes};
  std::uint64_t used_bytes = 0;
};

HeapSource::HeapSource(const std::filesystem::path& path, const Options& options)
    : parts_(std::make_unique<Parts>(path, options)) {}

HeapSource::~HeapSource() = default;

checkpoint::Outline HeapSource::outline() const { return parts_->snapshot.outline(); }

Bytes HeapSource::read_chunk(std::uint64_t chunk) {
  const MutableBytes memory = parts_->buffer.bytes();
  std::ranges::fill(memory.first(parts_->used_bytes), std::byte{0});
  parts_->used_bytes = chunk_bytes;  // If the read fails, any of it may have been touched.
  parts_->used_bytes = parts_->snapshot.read_chunk(chunk, memory).used_bytes;
  return memory.first(parts_->used_bytes);
}

void stage_replacement(const std::filesystem::path& path, const Options& options,
                       const checkpoint::Outline& outline, checkpoint::FillChunk fill) {
  if (!is_possible_placement(outline.address, outline.max_size_bytes) || outline.chunk_count > max_chunks) {
    fail(ErrorCode::damaged, "{}: the copy that is to replace it has an impossible address or size",
         path.string());
  }
  drop_replacement(path, options);
  const Uuid owner = directory_for_reading(path, options).uuid();
  const std::unique_ptr<Medium> medium = open_medium(path, options);
  checkpoint::Snapshot::create_copy(*staging::open(*medium), owner, outline, fill);
}

void commit_replacement(const std::filesystem::path& path, const Options& options) {
  const std::unique_ptr<File> mark = open_medium(path, options)->open_or_create(staging::mark_name);
}

void drop_replacement(const std::filesystem::path& path, const Options& options) {
  staging::drop(*open_medium(path, options));
}

void abandon_changes(Heap& heap, const std::exception_ptr& cause) {
  HeapAccess::core(heap).engine().record_failure(cause);
}

}  // namespace perdure::detail
