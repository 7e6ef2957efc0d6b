#include "heap/engines/checkpoint/image.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "medium/file_header.hpp"

namespace perdure::detail::checkpoint {
namespace {

constexpr std::string_view data_name = "image";
constexpr std::string_view seals_name = "image.sums";
constexpr Magic data_magic = {'P', 'D', 'I', 'M', 'A', 'G', 'E', ' '};
constexpr Magic seals_magic = {'P', 'D', 'I', 'M', 'S', 'U', 'M', 'S'};

std::uint64_t seal_offset(std::uint64_t chunk) { return sector_bytes + chunk * sizeof(Seal); }

std::shared_ptr<File> create_file(Medium& medium, std::string_view name, const Magic& magic,
                                  const Uuid& owner) {
  std::shared_ptr<File> file = medium.open_or_create(name);
  write_file_header(*file, magic, owner);
  file->sync();
  return file;
}

std::shared_ptr<File> open_file(Medium& medium, std::string_view name, const Magic& magic, const Uuid& owner,
                                std::uint64_t size_bytes, Access access) {
  std::shared_ptr<File> file = open_required(medium, name, access);
  read_file_header(*file, magic, owner, access);
  require_size(*file, size_bytes);
  return file;
}

}  // namespace

Image::Image(const Uuid& owner, std::shared_ptr<File> data, std::shared_ptr<File> seals)
    : owner_(owner), data_(std::move(data)), seals_(std::move(seals)) {}

Image Image::create(Medium& medium, const Uuid& owner) {
  std::shared_ptr<File> data = create_file(medium, data_name, data_magic, owner);
  return {owner, std::move(data), create_file(medium, seals_name, seals_magic, owner)};
}

Image Image::open(Medium& medium, const Uuid& owner, const AnchorFields& fields, Access access) {
  std::shared_ptr<File> data = open_file(medium, data_name, data_magic, owner, fields.image_bytes, access);
  return {owner, std::move(data),
          open_file(medium, seals_name, seals_magic, owner, seal_offset(fields.sealed_chunks), access)};
}

Seal Image::seal_for(std::uint64_t chunk, std::uint64_t epoch, Bytes used) const {
  return {epoch, used.size() / block_bytes, checksum(used, owner_.seed(chunk, epoch))};
}

void Image::require_nothing_after(std::uint64_t epoch, const File& log_end) const {
  std::vector<Seal> seals(std::min((seals_->size() - seal_offset(0)) / sizeof(Seal), max_chunks));
  seals_->read(seal_offset(0), std::as_writable_bytes(std::span(seals)));
  const auto later = std::ranges::find_if(seals, [&](const Seal& seal) { return seal.epoch > epoch; });
  if (later == seals.end()) return;
  fail_damaged(format_text("{} or {}", log_end.path(), seals_->path()),
               format_text("the log ends with epoch {}, but epoch {} was folded into the image", epoch,
                           std::uint64_t{later->epoch}));
}

Seal Image::read_seal(std::uint64_t chunk) const {
  Seal seal;
  seals_->read(seal_offset(chunk), mutable_bytes_of(seal));
  return seal;
}

void Image::write_seal(std::uint64_t chunk, const Seal& seal) const {
  seals_->write(seal_offset(chunk), bytes_of(seal));
}

ChunkContent Image::read_chunk(std::uint64_t chunk, const LogIndex& log, MutableBytes memory) const {
  const bool must_have_seal = chunk < AnchorFields::from(log.view().anchor.owner_fields).sealed_chunks;
  for (Seal seal = read_seal(chunk);;) {
    ChunkContent content{memory, std::min<std::uint64_t>(seal.used_blocks * block_bytes, chunk_bytes)};
    const MutableBytes sealed = memory.first(content.used_bytes);
    const std::uint64_t skipped = chunk == 0 ? std::min(sealed.size(), block_bytes) : 0;
    data_->read(chunk * chunk_bytes + skipped, sealed.subspan(skipped));
    log.replay(chunk, 0, seal.epoch, content);
    if (seal == Seal{} ? !must_have_seal : seal == seal_for(chunk, seal.epoch, sealed)) {
      log.replay(chunk, std::uint64_t{seal.epoch} + 1, log.epoch(), content);
      return content;
    }
    // A fold that changed the bytes under us changed the seal first.
    const Seal tried = std::exchange(seal, read_seal(chunk));
    if (seal == tried) {
      fail_damaged(data_->path(), format_text("the chunk at byte {} does not match its checksum in {}",
                                              chunk * chunk_bytes, seals_->path()));
    }
    std::ranges::fill(memory.first(content.used_bytes), std::byte{0});
  }
}

}  // namespace perdure::detail::checkpoint
