#include "log/anchor.hpp"

#include <optional>
#include <utility>

#include "base/error.hpp"
#include "medium/file_header.hpp"

namespace perdure::log {
namespace {

constexpr Magic anchor_magic = {'P', 'D', 'A', 'N', 'C', 'H', 'O', 'R'};
constexpr std::array<std::uint64_t, 2> copy_offsets = {0, block_bytes};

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
      may_have_torn_copy_(tear_bytes < sizeof(FileHeader)) {}

Anchor AnchorFile::read_copy(std::uint64_t offset) const {
  const auto anchor = read_file_header(*file_, anchor_magic, owner_, access_, offset).body_as<Anchor>();
  if (!is_plausible(anchor)) fail_damaged(file_->path(), "its fields contradict each other");
  return anchor;
}

AnchorFile::Reading AnchorFile::read() const {
  std::optional<Anchor> first;
  Reading reading;
  for (const std::uint64_t offset : copy_offsets) {
    try {
      const Anchor copy = read_copy(offset);
      reading.copies_agree = first == copy;
      if (!first) first = copy;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::damaged) throw;
      if (reading.spare_damage.empty()) reading.spare_damage = error.what();
    }
  }
  if (!first) throw Error(ErrorCode::damaged, reading.spare_damage);
  reading.anchor = *first;
  return reading;
}

void AnchorFile::write_copy(const Anchor& anchor, std::uint64_t offset) {
  const std::uint32_t features = anchor.start.offset % sector_bytes == 0 ? 0 : line_records_feature;
  write_file_header(*file_, anchor_magic, owner_, bytes_of(anchor), offset, features);
  file_->sync();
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
