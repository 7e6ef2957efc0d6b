#include "log/anchor.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "medium/file_header.hpp"

namespace perdure::log {
namespace {

constexpr Magic anchor_magic = {'P', 'D', 'A', 'N', 'C', 'H', 'O', 'R'};
constexpr std::array<std::uint64_t, 2> copy_offsets = {0, block_bytes};
constexpr std::uint64_t checksum_offset = offsetof(FileHeader, checksum);
/// Stands in for the checksum of a copy that is being written in pieces.
constexpr Magic unfinished_mark = {'P', 'D', 'M', 'I', 'D', 'W', 'A', 'Y'};

bool is_plausible(const Anchor& anchor) {
  return anchor.start.segment <= anchor.last_segment && anchor.last_segment < count_limit &&
         anchor.start.offset >= block_bytes && anchor.start.offset % line_bytes == 0 &&
         anchor.start.batch >= 1 && anchor.start.batch - 1 <= anchor.durable_batch &&
         anchor.durable_batch < count_limit;
}

}  // namespace

AnchorFile::AnchorFile(std::unique_ptr<File> file, const Uuid& owner, Access access, std::uint64_t tear_bytes)
    : file_(std::move(file)),
      owner_(owner),
      access_(access),
      can_tear_(tear_bytes < sizeof(FileHeader)),
      may_have_torn_copy_(can_tear_) {}

std::optional<Uuid> AnchorFile::owner_of(const File& file) {
  // The first again, in case a writer moved from it to the second meanwhile.
  for (const std::uint64_t offset : {copy_offsets[0], copy_offsets[1], copy_offsets[0]}) {
    try {
      return read_file_header(file, anchor_magic, std::nullopt, Access::read, offset).owner;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::damaged) throw;
    }
  }
  return std::nullopt;
}

Anchor AnchorFile::read_copy(std::uint64_t offset) const {
  const auto anchor = read_file_header(*file_, anchor_magic, owner_, access_, offset).body_as<Anchor>();
  if (!is_plausible(anchor)) fail_damaged(file_->path(), "its fields contradict each other");
  return anchor;
}

AnchorFile::Reading AnchorFile::read() const {
  // A writer in another process may be changing one copy after the other. Only a fault that stays is one.
  const auto raw_copies = [&] {
    std::array<std::array<std::byte, sizeof(FileHeader)>, copy_offsets.size()> copies{};
    for (std::size_t at = 0; at < copies.size(); ++at) file_->read(copy_offsets[at], copies[at]);
    return copies;
  };
  while (true) {
    const auto before = raw_copies();
    try {
      if (Reading reading = read_once(); reading.spare_damage.empty() || raw_copies() == before)
        return reading;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::damaged || raw_copies() == before) throw;
    }
  }
}

AnchorFile::Reading AnchorFile::read_once() const {
  std::optional<Anchor> first;
  Reading reading;
  std::string any_damage;
  for (const std::uint64_t offset : copy_offsets) {
    try {
      const Anchor copy = read_copy(offset);
      reading.copies_agree = first == copy;
      reading.settled = copy;
      if (!first) first = copy;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::damaged) throw;
      if (any_damage.empty()) any_damage = error.what();
      Magic checksum{};
      file_->read(offset + checksum_offset, mutable_bytes_of(checksum));
      if (checksum != unfinished_mark) reading.spare_damage = error.what();
    }
  }
  if (!first) throw Error(ErrorCode::damaged, any_damage);
  reading.anchor = *first;
  return reading;
}

void AnchorFile::write_copy(const Anchor& anchor, std::uint64_t offset) {
  const std::uint32_t features = anchor.start.offset % sector_bytes == 0 ? 0 : line_records_feature;
  const FileHeader header = make_file_header(anchor_magic, owner_, bytes_of(anchor), features);
  const auto write_durably = [&](std::uint64_t start, Bytes bytes) {
    file_->write(offset + start, bytes);
    file_->sync();
  };
  FileHeader present;
  file_->read(offset, mutable_bytes_of(present));
  if (!can_tear_ || std::ranges::equal(bytes_of(present), bytes_of(header)))
    return write_durably(0, bytes_of(header));
  // Only a word is written whole. So the checksum goes first and comes back last, to tell a cut from damage.
  write_durably(checksum_offset, bytes_of(unfinished_mark));
  write_durably(0, bytes_of(header).first(checksum_offset));
  write_durably(checksum_offset, bytes_of(header.checksum));
}

// The last writer may have left either copy torn, or readable but not durable. Changing the other one could
// then lose both. Writing a sound copy's own bytes again tears nothing.
void AnchorFile::mend() {
  const Anchor current = read().anchor;
  for (const std::uint64_t offset : copy_offsets) write_copy(current, offset);
}

void AnchorFile::write(const Anchor& anchor) {
  if (may_have_torn_copy_) mend();
  may_have_torn_copy_ = false;
  for (const std::uint64_t offset : copy_offsets) write_copy(anchor, offset);
}

}  // namespace perdure::log
