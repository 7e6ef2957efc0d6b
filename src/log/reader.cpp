#include "log/reader.hpp"

#include <algorithm>

#include "base/checksum.hpp"
#include "base/error.hpp"

namespace perdure::log {
namespace {

/// Reads start small, since most logs are, and grow to what still fits the cache.
constexpr std::size_t first_read_bytes = 32 * kib;
constexpr std::size_t longest_read_bytes = 256 * kib;

/// Reads one segment forward, through a buffer that the scan shares.
class SegmentReader {
 public:
  SegmentReader(const Segment& segment, const Uuid& owner, MutableBytes buffer)
      : segment_(segment), owner_(owner), buffer_(buffer) {}

  /// The header at `offset`, if one was written there.
  std::optional<RecordHeader> header_at(std::uint64_t offset) {
    if (offset > segment_.size_bytes - segment_.unit_bytes) return std::nullopt;
    const auto header = load_unaligned<RecordHeader>(fetch(offset, sizeof(RecordHeader)).data());
    if (header.magic != RecordHeader::expected_magic) return std::nullopt;
    if (!is_intact(header, owner_.seed(segment_.number, offset))) return std::nullopt;
    return header;
  }

  /// The payload of the record at `offset`, if it is whole.
  std::optional<Bytes> payload_at(std::uint64_t offset, const RecordHeader& header) {
    if (record_bytes(header.payload_bytes, segment_.unit_bytes) > segment_.size_bytes - offset)
      return std::nullopt;
    const Bytes payload = fetch(offset + sizeof header, header.payload_bytes);
    if (checksum(payload) != header.payload_checksum) return std::nullopt;
    return payload;
  }

 private:
  Bytes fetch(std::uint64_t offset, std::size_t size_bytes) {
    if (offset < start_ || offset + size_bytes > start_ + filled_) refill(offset, size_bytes);
    return buffer_.subspan(offset - start_, size_bytes);
  }

  void refill(std::uint64_t offset, std::size_t size_bytes) {
    const std::size_t kept = offset >= start_ && offset < start_ + filled_ ? start_ + filled_ - offset : 0;
    std::memmove(buffer_.data(), buffer_.data() + (filled_ - kept), kept);
    const auto wanted =
        std::min<std::uint64_t>(std::max(size_bytes, read_bytes_), segment_.size_bytes - offset);
    start_ = offset;
    filled_ = kept + segment_.file->read(offset + kept, buffer_.subspan(kept, wanted - kept));
    if (filled_ < size_bytes) fail_damaged(segment_.file->path(), "it was truncated while it was being read");
    // After a large record comes another, as a rule, and reading far into it only means moving that part.
    read_bytes_ =
        size_bytes > first_read_bytes ? first_read_bytes : std::min(2 * read_bytes_, longest_read_bytes);
  }

  const Segment& segment_;
  const Uuid& owner_;
  MutableBytes buffer_;
  std::uint64_t start_ = 0;
  std::size_t filled_ = 0;
  std::size_t read_bytes_ = first_read_bytes;
};

class Scanner {
 public:
  Scanner(const View& view, std::optional<std::uint64_t> last_batch,
          detail::FunctionRef<void(const Record&)> visit)
      : view_(view),
        last_batch_(last_batch),
        visit_(visit),
        whole_{view.anchor.start, view.anchor.start, {}} {
    if (!last_batch_ && view.anchor.is_sealed != 0) last_batch_ = view.anchor.durable_batch;
  }

  Span run() {
    const Mapping buffer(max_record_bytes);
    for (std::size_t index = 0; index < view_.segments.size(); ++index) {
      const Segment& segment = view_.segments[index];
      const Segment* const next = index + 1 < view_.segments.size() ? &view_.segments[index + 1] : nullptr;
      SegmentReader reader(segment, view_.owner, buffer.bytes());
      std::uint64_t offset = index == 0 ? view_.anchor.start.offset : Segment::first_offset;
      while (next == nullptr || offset != next->previous_end) {
        if (last_batch_ && batch() > *last_batch_) return whole_;
        if (take_record(reader, segment, offset)) continue;
        // A segment is synced before the anchor names the next, so only the last can have a torn tail.
        if (next != nullptr || was_durable(reader, segment, offset)) {
          fail_damaged(segment.file->path(),
                       format_text("the record at byte {} fails its checksum, and epoch {} in it was durable",
                                   offset, batch()));
        }
        return whole_;
      }
    }
    return whole_;
  }

 private:
  [[nodiscard]] std::uint64_t batch() const { return whole_.end.batch; }

  /// Visits the record at `offset` and steps past it, if it is the one that comes next.
  bool take_record(SegmentReader& reader, const Segment& segment, std::uint64_t& offset) {
    const std::optional<RecordHeader> header = reader.header_at(offset);
    if (!header || header->batch != batch() || header->part != part_) return false;
    if (batch() > view_.anchor.durable_batch && header->generation != view_.anchor.generation) return false;
    const std::optional<Bytes> payload = reader.payload_at(offset, *header);
    if (!payload) return false;

    visit_({segment.file.get(), offset + sizeof(RecordHeader), batch(), *payload});
    const std::uint64_t size_bytes = record_bytes(payload->size(), segment.unit_bytes);
    offset += size_bytes;
    seen_.bytes += size_bytes;
    ++seen_.records;
    ++part_;
    if (header->ends_batch != 0) {
      whole_ = {whole_.end, {segment.number, offset, batch() + 1}, seen_};
      part_ = 0;
    }
    return true;
  }

  /// Whether anything shows that the batch which breaks off at `offset` had been durable.
  bool was_durable(SegmentReader& reader, const Segment& segment, std::uint64_t offset) const {
    if (last_batch_ || batch() <= view_.anchor.durable_batch) return true;
    for (; offset < segment.size_bytes; offset += segment.unit_bytes) {
      const std::optional<RecordHeader> later = reader.header_at(offset);
      if (later && later->durable_batch >= batch()) return true;
    }
    return false;
  }

  const View& view_;
  std::optional<std::uint64_t> last_batch_;
  detail::FunctionRef<void(const Record&)> visit_;
  Span whole_;
  Amount seen_;
  std::uint32_t part_ = 0;
};

}  // namespace

View View::open(Medium& medium, const Uuid& owner, const Anchor& anchor, Access access) {
  View view{owner, anchor, {}};
  for (std::uint64_t number = anchor.start.segment; number <= anchor.last_segment; ++number) {
    view.segments.push_back(Segment::open(medium, owner, number, access));
  }
  const Segment& first = view.segments.front();
  if (anchor.start.offset > first.size_bytes) fail_damaged(first.file->path(), "the log starts past its end");
  if (anchor.start.offset % first.unit_bytes != 0)
    fail_damaged(first.file->path(), "the log starts where no record can");
  return view;
}

Span scan(const View& view, std::optional<std::uint64_t> last_batch,
          detail::FunctionRef<void(const Record&)> visit) {
  return Scanner(view, last_batch, visit).run();
}

}  // namespace perdure::log
