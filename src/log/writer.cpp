#include "log/writer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "medium/file_header.hpp"

namespace perdure::log {
namespace {

constexpr std::uint64_t first_segment_bytes = 64 * kib;
constexpr std::uint64_t small_record_bytes = 32 * kib;

/// Writes a range over itself: after a failed sync it may be readable, marked clean, and not on the disk.
void rewrite(File& file, std::uint64_t offset, std::uint64_t end) {
  const Mapping buffer(max_record_bytes);
  for (; offset < end; offset += max_record_bytes) {
    const MutableBytes piece = buffer.bytes().first(std::min<std::uint64_t>(max_record_bytes, end - offset));
    file.write(offset, piece.first(file.read(offset, piece)));
  }
}

}  // namespace

void Writer::create(Medium& medium, const Uuid& owner, std::uint64_t first_batch, std::uint64_t generation,
                    const OwnerFields& owner_fields) {
  Anchor anchor;
  anchor.start = {1, Segment::first_offset, first_batch};
  anchor.last_segment = 1;
  anchor.durable_batch = first_batch - 1;
  anchor.generation = generation;
  anchor.is_sealed = 1;
  anchor.owner_fields = owner_fields;
  AnchorFile(medium.open_or_create(AnchorFile::name), owner, Access::write).write(anchor);
  Segment::create(medium, owner, SegmentSupply(medium).take(1, first_segment_bytes, 0), 0);
}

Writer::Writer(Medium& medium, View view, const Span& whole, bool anchor_needs_rewrite)
    : medium_(medium),
      unit_bytes_(medium.tear_bytes()),
      supply_(medium),
      anchor_file_(open_required(medium, AnchorFile::name, Access::write), view.owner, Access::write,
                   medium.tear_bytes()),
      durable_{std::move(view), whole.end, whole.amount},
      offset_(whole.end.offset),
      batch_(whole.end.batch),
      segment_limit_bytes_(first_segment_bytes) {
  std::erase_if(durable_.view.segments, [&](const Segment& each) { return each.number > whole.end.segment; });
  segment_ = durable_.view.segments.back();
  recover(whole, anchor_needs_rewrite);
  remove_stray_segments();
}

void Writer::recover(const Span& whole, bool anchor_needs_rewrite) {
  const Anchor& found = durable_.view.anchor;
  if (batch_ - 1 > found.durable_batch) {
    const bool starts_here = whole.last_batch.segment == segment_.number;
    rewrite(*segment_.file, starts_here ? whole.last_batch.offset : Segment::first_offset, offset_);
    segment_.file->sync();
    // If the cache dropped such bytes after the scan, what was just rewritten is not what was checked.
    View tail = durable_.view;
    tail.anchor.start = whole.last_batch;
    std::erase_if(tail.segments, [&](const Segment& each) { return each.number < whole.last_batch.segment; });
    scan(tail, batch_ - 1, [](const Record& /*record*/) {});
  }
  if (found.is_sealed != 0 && found.last_segment == segment_.number && !anchor_needs_rewrite) return;
  change_anchor([&](Anchor& anchor) {
    anchor.last_segment = segment_.number;
    anchor.is_sealed = 1;
  });
}

void Writer::remove_stray_segments() {
  const Anchor& anchor = durable_.view.anchor;
  for (const std::string& name : medium_.list()) {
    const std::optional<std::uint64_t> number = Segment::number_of(name);
    if (number && (*number < anchor.start.segment || *number > anchor.last_segment)) medium_.remove(name);
  }
}

void Writer::guard(detail::FunctionRef<void()> step) {
  if (has_failed_.load(std::memory_order_acquire)) {
    const std::lock_guard lock(mutex_);
    std::rethrow_exception(failure_);
  }
  try {
    step();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
    has_failed_.store(true, std::memory_order_release);
    throw;
  }
}

void Writer::change_anchor(detail::FunctionRef<void(Anchor&)> change) {
  const std::lock_guard anchor_lock(anchor_mutex_);
  guard([&] {
    Anchor anchor = durable_.view.anchor;
    anchor.durable_batch = durable_batch();
    change(anchor);
    anchor_file_.write(anchor);
    const std::lock_guard lock(mutex_);
    durable_.view.anchor = anchor;
  });
}

void Writer::append(RecordBuffer& buffer, std::size_t payload_bytes) {
  guard([&] {
    write_record(buffer, payload_bytes, false);
    const std::uint64_t size_bytes = record_bytes(payload_bytes, unit_bytes_);
    segment_.file->start_writeback(offset_ - size_bytes, size_bytes);
  });
}

Writer::Committed Writer::commit(RecordBuffer& buffer, std::size_t payload_bytes) {
  guard([&] {
    write_record(buffer, payload_bytes, true);
    small_commits_ = open_amount_.bytes <= small_record_bytes ? small_commits_ + 1 : 0;
    if (unit_bytes_ == sector_bytes) write_zeros_ahead(offset_);
    segment_.file->sync();
  });
  ++batch_;
  part_ = 0;
  const Amount added = std::exchange(open_amount_, {});
  const std::lock_guard lock(mutex_);
  durable_.end = {segment_.number, offset_, batch_};
  durable_.amount.bytes += added.bytes;
  durable_.amount.records += added.records;
  written_bytes_ += added.bytes;
  return {batch_ - 1, durable_.amount};
}

void Writer::write_record(RecordBuffer& buffer, std::size_t payload_bytes, bool ends_batch) {
  if (!generation_) unseal();
  const std::uint64_t size_bytes = record_bytes(payload_bytes, unit_bytes_);
  // The last segment may have been written on another medium.
  if (size_bytes > segment_.size_bytes - offset_ || segment_.unit_bytes != unit_bytes_) {
    start_segment(next_segment_bytes(size_bytes), Segment::first_offset + size_bytes);
    supply_.order(segment_.number + 1, next_segment_bytes(0));
  }
  RecordHeader header;
  header.payload_bytes = static_cast<std::uint32_t>(payload_bytes);
  header.batch = batch_;
  header.durable_batch = batch_ - 1;
  header.generation = *generation_;
  header.part = part_++;
  header.ends_batch = ends_batch ? 1 : 0;
  segment_.file->write(offset_,
                       buffer.frame(header, durable_.view.owner.seed(segment_.number, offset_), unit_bytes_));
  offset_ += size_bytes;
  open_amount_.bytes += size_bytes;
  ++open_amount_.records;
}

void Writer::unseal() {
  change_anchor([&](Anchor& anchor) {
    generation_ = ++anchor.generation;
    anchor.is_sealed = 0;
  });
  if (has_line_records(medium_) && segment_.unit_bytes == unit_bytes_) {
    segment_.file->prepare_for_appends(0, segment_.size_bytes);
    supply_.order(segment_.number + 1, next_segment_bytes(0));
  }
}

std::uint64_t Writer::next_segment_bytes(std::uint64_t record_size_bytes) const {
  const std::uint64_t doubled =
      std::min(2 * std::max(segment_.size_bytes, 4 * record_size_bytes), segment_limit_bytes_);
  return align_up(std::max(doubled, Segment::first_offset + record_size_bytes), block_bytes);
}

// A sync that must also allocate blocks takes twice as long. So a run of small commits allocates ahead,
// further the longer it lasts.
void Writer::write_zeros_ahead(std::uint64_t record_end) {
  constexpr std::uint64_t commits_before_zeroing = 16;
  if (small_commits_ < commits_before_zeroing || record_end + block_bytes <= zeroed_end_) return;
  const std::uint64_t start = std::max(record_end, zeroed_end_);
  zeroed_end_ =
      std::min(align_up(start + std::min(small_commits_ * kib, 512 * kib), block_bytes), segment_.size_bytes);
  // A block at a time: one large write makes one large unit in the page cache, which each sync then walks.
  static constexpr std::array<std::byte, block_bytes> zeros{};
  for (std::uint64_t at = start; at < zeroed_end_; at = align_up(at + 1, block_bytes)) {
    segment_.file->write(at, Bytes(zeros).subspan(at % block_bytes));
  }
}

void Writer::start_segment(std::uint64_t size_bytes, std::uint64_t least_bytes) {
  if (has_open_batch()) segment_.file->sync();
  const SegmentSupply::Blank blank = supply_.take(segment_.number + 1, size_bytes, least_bytes);
  const Segment created = Segment::create(medium_, durable_.view.owner, blank, offset_);
  segment_ = created;
  segment_.file = blank.file;
  offset_ = Segment::first_offset;
  zeroed_end_ = 0;
  change_anchor([&](Anchor& anchor) { anchor.last_segment = segment_.number; });
  const std::lock_guard lock(mutex_);
  durable_.view.segments.push_back(created);
  if (!has_open_batch()) durable_.end = {segment_.number, offset_, batch_};
}

void Writer::reserve(std::uint64_t size_bytes) {
  guard([&] {
    if (!generation_) unseal();
    if (segment_.size_bytes - offset_ >= size_bytes / 2) return;
    start_segment(align_up(Segment::first_offset + size_bytes, block_bytes), 0);
    supply_.order(segment_.number + 1, next_segment_bytes(0));
  });
}

void Writer::leave_segment() {
  if (offset_ != Segment::first_offset) guard([&] { start_segment(first_segment_bytes, 0); });
}

void Writer::seal() {
  if (!generation_ || has_open_batch()) return;
  change_anchor([](Anchor& anchor) { anchor.is_sealed = 1; });
  generation_.reset();
}

Writer::Durable Writer::durable() const {
  const std::lock_guard lock(mutex_);
  Durable copy = durable_;
  copy.view.anchor.durable_batch = copy.end.batch - 1;
  return copy;
}

std::uint64_t Writer::durable_batch() const {
  const std::lock_guard lock(mutex_);
  return durable_.end.batch - 1;
}

Amount Writer::durable_amount() const {
  const std::lock_guard lock(mutex_);
  return durable_.amount;
}

std::uint64_t Writer::written_bytes() const {
  const std::lock_guard lock(mutex_);
  return written_bytes_;
}

void Writer::trim(const Durable& folded, detail::FunctionRef<void(OwnerFields&)> update) {
  trim(folded, update, [] { return Trimmed::may_be_read; });
}

void Writer::trim(const Durable& folded, detail::FunctionRef<void(OwnerFields&)> update,
                  detail::FunctionRef<Trimmed()> find_readers) {
  change_anchor([&](Anchor& anchor) {
    anchor.start = folded.end;
    update(anchor.owner_fields);
  });
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(durable_.view.segments,
                  [&](const Segment& each) { return each.number < folded.end.segment; });
    durable_.amount.bytes -= folded.amount.bytes;
    durable_.amount.records -= folded.amount.records;
  }
  supply_.retire(folded.view.anchor.start.segment, folded.end.segment, find_readers());
}

void Writer::update_owner_fields(detail::FunctionRef<void(OwnerFields&)> update) {
  change_anchor([&](Anchor& anchor) { update(anchor.owner_fields); });
}

}  // namespace perdure::log
