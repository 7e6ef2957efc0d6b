#include "replica/storage/entry_log.hpp"

#include <algorithm>

#include "medium/file_header.hpp"
#include "replica/wire/questions.hpp"

namespace perdure::replica {
namespace {

enum class Item : std::uint8_t { vote = 1, entry, snapshot };

/// In the anchor's first field for its owner, so that no heap's log passes for this one.
constexpr std::uint64_t entry_log_magic = 0x3130474f4c524450;  // "PDRLOG01"

void keep_from(std::uint64_t first_kept, const Snapshot& snapshot, LogContents& contents) {
  if (first_kept == 0) contents.entries.clear();
  for (; !contents.entries.empty() && contents.first_index < first_kept; ++contents.first_index) {
    contents.entries.pop_front();
  }
  if (contents.entries.empty()) contents.first_index = snapshot.index + 1;
}

}  // namespace

void EntryLog::create(Medium& directory, const Uuid& owner) {
  log::Writer::create(directory, owner, 1, 0, {entry_log_magic});
  directory.sync_parent();
}

EntryLog::EntryLog(Medium& directory, const Uuid& owner, std::uint64_t segment_bytes, LogContents& contents)
    : segment_bytes_(segment_bytes) {
  const log::AnchorFile::Reading reading =
      log::AnchorFile(open_required(directory, log::AnchorFile::name, Access::write), owner, Access::write)
          .read();
  if (reading.anchor.owner_fields[0] != entry_log_magic) {
    fail(ErrorCode::unsupported, "{} is no cluster's log that this release can read", directory.path());
  }
  log::View view = log::View::open(directory, owner, reading.anchor, Access::write);
  std::string batch;
  log::Position start;
  const auto finish_batch = [&] {
    if (start.segment != (marks_.empty() ? view.anchor.start.segment : marks_.back().position.segment)) {
      marks_.push_back({start, contents.entries.empty() && !contents.snapshot ? 0 : contents.next_index()});
    }
    replay({bytes_of_text(batch), directory.path()}, contents);
    batch.clear();
  };
  const log::Span whole = log::scan(view, std::nullopt, [&](const log::Record& record) {
    if (record.batch != start.batch) {
      if (start.batch != 0) finish_batch();
      const auto is_its = [&](const log::Segment& segment) { return segment.file.get() == record.file; };
      start = {std::ranges::find_if(view.segments, is_its)->number,
               record.payload_offset - sizeof(log::RecordHeader), record.batch};
    }
    batch += chars_of(record.payload);
  });
  if (start.batch != 0 && start.batch < whole.end.batch) finish_batch();
  const std::uint64_t after_snapshot = contents.snapshot ? contents.snapshot->index + 1 : 1;
  if (contents.first_index > after_snapshot || contents.next_index() < after_snapshot) {
    fail_damaged(directory.path(), "its entries do not join its snapshot");
  }
  vote_ = contents.vote;
  next_index_ = contents.next_index();
  writer_.emplace(directory, std::move(view), whole, !reading.copies_agree);
  writer_->set_segment_limit(segment_bytes);
}

void EntryLog::replay(Decoder batch, LogContents& contents) {
  while (!batch.is_at_end()) {
    const auto item = batch.value<Item>();
    if (item == Item::vote) {
      contents.vote = batch.value<Vote>();
    } else if (item == Item::entry) {
      const std::uint64_t index = batch.number();
      // The log may start anywhere, and so among entries that were later taken back.
      if (contents.entries.empty() || index < contents.first_index) contents.first_index = index;
      if (index == 0 || index > contents.next_index()) batch.refuse();
      contents.entries.resize(index - contents.first_index);
      contents.entries.push_back({batch.number(), batch.value<std::uint8_t>(), std::string(batch.text())});
    } else if (item == Item::snapshot) {
      const std::uint64_t first_kept = batch.number();
      const Snapshot& snapshot = contents.snapshot.emplace(
          Snapshot{batch.number(), batch.number(), batch.number(), decode_seats(batch), batch.number()});
      keep_from(first_kept, snapshot, contents);
      if (first_kept == 0) std::ranges::for_each(marks_, [](Mark& mark) { mark.next_index = 0; });
    } else {
      batch.refuse();
    }
  }
}

void EntryLog::add(const Vote& vote) {
  vote_ = vote;
  write(bytes_of(Item::vote));
  write(bytes_of(vote));
}

void EntryLog::add(std::uint64_t index, const EntryView& entry) {
  fields_.clear();
  fields_.raw(bytes_of(Item::entry));
  fields_.number(index);
  fields_.number(entry.term);
  fields_.raw(bytes_of(entry.type));
  fields_.number(entry.bytes.size());
  write(fields_.bytes());
  write(bytes_of_text(entry.bytes));
  next_index_ = index + 1;
}

void EntryLog::add(const Snapshot& snapshot, std::uint64_t first_kept) {
  add(vote_);
  fields_.clear();
  fields_.raw(bytes_of(Item::snapshot));
  for (const std::uint64_t field : {first_kept, snapshot.index, snapshot.term, snapshot.position})
    fields_.number(field);
  encode(snapshot.seats, fields_);
  fields_.number(snapshot.seats_index);
  write(fields_.bytes());
  first_kept_ = first_kept == 0 ? UINT64_MAX : first_kept;
  if (first_kept == 0) next_index_ = snapshot.index + 1;
}

void EntryLog::write(Bytes bytes) {
  while (!bytes.empty()) {
    // A full record waits, since it may turn out to be the batch's last.
    if (buffered_bytes_ == log::max_payload_bytes)
      writer_->append(buffer_, std::exchange(buffered_bytes_, 0));
    const std::size_t size_bytes = std::min(bytes.size(), log::max_payload_bytes - buffered_bytes_);
    std::memcpy(buffer_.payload().data() + buffered_bytes_, bytes.data(), size_bytes);
    buffered_bytes_ += size_bytes;
    bytes = bytes.subspan(size_bytes);
  }
}

void EntryLog::commit() {
  if (buffered_bytes_ == 0) return;
  writer_->commit(buffer_, std::exchange(buffered_bytes_, 0));
  if (first_kept_) trim();
  if (writer_->written_bytes() - marked_bytes_ < segment_bytes_ / 4) return;
  marked_bytes_ = writer_->written_bytes();
  marks_.push_back({writer_->durable().end, next_index_});
}

void EntryLog::trim() {
  const std::uint64_t first_kept = std::exchange(first_kept_, std::nullopt).value_or(0);
  std::optional<log::Position> start;
  for (; !marks_.empty() && marks_.front().next_index <= first_kept; marks_.pop_front())
    start = marks_.front().position;
  if (!start) return;
  log::Writer::Durable dropped = writer_->durable();
  dropped.end = *start;
  dropped.amount = {};
  writer_->trim(dropped, [](log::OwnerFields&) {}, [] { return log::Trimmed::unread; });
}

}  // namespace perdure::replica
