#include "heap/engines/checkpoint/snapshot.hpp"

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "heap/engines/checkpoint/image_writer.hpp"
#include "log/writer.hpp"
#include "medium/file_header.hpp"

namespace perdure::detail::checkpoint {
namespace {

log::AnchorFile::Reading read_anchor(HeapDirectory& directory, Access access) {
  std::unique_ptr<File> file = open_required(directory.medium(), log::AnchorFile::name, access);
  const std::string path = file->path();
  log::AnchorFile::Reading reading = log::AnchorFile(std::move(file), directory.uuid(), access).read();
  const AnchorFields fields = AnchorFields::from(reading.anchor.owner_fields);
  if (!is_possible_placement(fields.address, fields.max_size_bytes) || fields.sealed_chunks > max_chunks) {
    fail_damaged(path, "it gives the heap an impossible address or size");
  }
  return reading;
}

Snapshot open_files(HeapDirectory& directory, const log::AnchorFile::Reading& reading, Access access,
                    std::optional<std::uint64_t> last_epoch) {
  Medium& medium = directory.medium();
  const AnchorFields fields = AnchorFields::from(reading.anchor.owner_fields);
  Snapshot snapshot{reading, Image::open(medium, directory.uuid(), fields, access),
                    LogIndex(log::View::open(medium, directory.uuid(), reading.anchor, access), last_epoch)};
  snapshot.image.require_nothing_after(snapshot.log.epoch(), *snapshot.log.view().segments.back().file);
  return snapshot;
}

/// Nothing, if a writer came or moved the log's start meanwhile.
std::optional<Snapshot> try_open_as_reader(HeapDirectory& directory, bool may_retry) {
  // A fold that this pin comes too late for stops at or before the epoch that is read after it.
  directory.pin_epoch(directory.published_epoch().value_or(0));
  const std::optional<std::uint64_t> published = directory.published_epoch();
  const log::AnchorFile::Reading reading = read_anchor(directory, Access::read);
  const auto has_anchor_changed = [&] {
    return read_anchor(directory, Access::read).anchor != reading.anchor;
  };
  try {
    Snapshot snapshot = open_files(directory, reading, Access::read, published);
    if (!published && reading.anchor.is_sealed == 0) {
      if (directory.published_epoch() || has_anchor_changed()) return std::nullopt;
      // A killed writer's last epoch may be in the cache alone. A reader cannot write it again, but can
      // flush.
      snapshot.log.view().segments.back().file->sync();
    }
    directory.pin_epoch(snapshot.log.epoch());
    return snapshot;
  } catch (const Error& error) {
    const bool has_moved = has_anchor_changed() || (!published && directory.published_epoch());
    if (error.code() != ErrorCode::damaged || !may_retry || !has_moved) throw;
    return std::nullopt;
  }
}

}  // namespace

void Snapshot::create(Medium& medium, const Uuid& owner, const AnchorFields& fields) {
  Image::create(medium, owner);
  log::Writer::create(medium, owner, 1, 0, fields.stored());
}

Snapshot Snapshot::open_as_writer(HeapDirectory& directory) {
  return open_files(directory, read_anchor(directory, Access::write), Access::write, std::nullopt);
}

Snapshot Snapshot::open_as_reader(HeapDirectory& directory) {
  constexpr int max_retries_on_damage = 8;
  for (int attempt = 0;; ++attempt) {
    if (std::optional<Snapshot> snapshot = try_open_as_reader(directory, attempt < max_retries_on_damage)) {
      return *std::move(snapshot);
    }
  }
}

std::uint64_t Snapshot::chunk_count() const { return std::max(fields().sealed_chunks, log.chunk_count()); }

Outline Snapshot::outline() const {
  return {log.epoch(), anchor.anchor.generation, fields().address, fields().max_size_bytes, chunk_count()};
}

void Snapshot::create_copy(Medium& medium, const Uuid& owner, const Outline& outline, FillChunk fill) {
  const Image target = Image::create(medium, owner);
  ImageWriter writer(target, outline.epoch);
  for (std::uint64_t chunk = 0; chunk < outline.chunk_count; ++chunk) {
    ChunkContent content = {writer.next_buffer()};
    content.used_bytes = fill(chunk, content.memory);
    for (std::size_t block = 0; block * block_bytes < content.used_bytes; ++block) {
      content.changed_blocks[block] = true;
    }
    writer.add(chunk, content);
  }
  writer.flush();
  const AnchorFields fields = {outline.address, outline.max_size_bytes, outline.chunk_count,
                               target.data().size()};
  log::Writer::create(medium, owner, outline.epoch + 1, outline.generation, fields.stored());
}

void Snapshot::copy_to(const std::filesystem::path& destination, const Options& options,
                       Progress progress) const {
  const auto fill = [&](std::uint64_t chunk, MutableBytes memory) {
    const std::uint64_t used_bytes = read_chunk(chunk, memory).used_bytes;
    progress(chunk + 1, chunk_count());
    return used_bytes;
  };
  const HeapDirectory copy(
      destination, options, HeapDirectory::Existing::refuse,
      [&](Medium& medium, const Uuid& owner) { create_copy(medium, owner, outline(), fill); });
}

}  // namespace perdure::detail::checkpoint
