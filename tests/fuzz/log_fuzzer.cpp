// Changes, moves and adds log records, with right checksums, under an anchor that may disagree with them.
// A scan must refuse the log, or return an unbroken series of batches that holds all that was durable.

#include <perdure/error.hpp>

#include "base/checksum.hpp"
#include "fuzz/support/input.hpp"
#include "fuzz/support/sample_heap.hpp"

namespace perdure::fuzz {
namespace {

void forge_record(SampleHeap& heap, Input& input) {
  StoredRecord record = input.flag() ? heap.next_record() : input.one_of(heap.records());
  if (input.flag()) record.offset += input.below(8) * sector_bytes;
  if (input.flag()) record.header.ends_batch = 0;
  while (input.goes_on()) {
    input.mutate(mutable_bytes_of(record.header).first(offsetof(log::RecordHeader, payload_checksum)));
  }
  heap.write_record(std::move(record));
}

log::Anchor forge_anchor(log::Anchor anchor, Input& input) {
  if (input.flag()) anchor.durable_batch = anchor.start.batch - 1 + input.below(7);
  if (input.below(4) == 1) anchor.is_sealed = 1;
  if (input.below(4) == 1) ++anchor.generation;
  return anchor;
}

/// Checks the records of a scan against their headers in the files.
class Witness {
 public:
  explicit Witness(const log::Anchor& anchor) : anchor_(anchor), next_batch_(anchor.start.batch) {}

  void see(const log::Record& record) {
    log::RecordHeader header;
    record.file->read(record.payload_offset - sizeof header, mutable_bytes_of(header));
    require(record.batch == next_batch_ && header.batch == next_batch_ && header.part == next_part_,
            "records come in order, with none missing");
    require(
        record.payload.size() == header.payload_bytes && checksum(record.payload) == header.payload_checksum,
        "a payload is the one that its header describes");
    require(header.batch <= anchor_.durable_batch || header.generation == anchor_.generation,
            "what an earlier writer left behind never replays");
    seen_bytes_ += log::record_bytes(header.payload_bytes);
    ++next_part_;
    if (header.ends_batch == 0) return;
    whole_bytes_ = seen_bytes_;
    ++next_batch_;
    next_part_ = 0;
  }

  void confirm(const log::Span& span) const {
    require(span.end.batch == next_batch_ && span.amount.bytes == whole_bytes_, "just whole batches count");
    require(next_batch_ > anchor_.durable_batch, "no durable batch is dropped");
    require(anchor_.is_sealed == 0 || next_batch_ == anchor_.durable_batch + 1, "nothing follows a seal");
  }

 private:
  log::Anchor anchor_;
  std::uint64_t next_batch_;
  std::uint32_t next_part_ = 0;
  std::uint64_t seen_bytes_ = 0;
  std::uint64_t whole_bytes_ = 0;
};

void run(Input input) {
  SampleHeap& heap = SampleHeap::fresh();
  const log::Anchor anchor = forge_anchor(heap.anchor(), input);
  while (input.goes_on()) forge_record(heap, input);

  const log::View view = log::View::open(heap.medium(), heap.owner(), anchor, Access::read);
  Witness witness(anchor);
  log::Span span;
  try {
    span = log::scan(view, std::nullopt, [&](const log::Record& record) { witness.see(record); });
  } catch (const Error& error) {
    return require(error.code() == ErrorCode::damaged, error.what());
  }
  witness.confirm(span);
  const log::Span again = log::scan(view, span.end.batch - 1, [](const log::Record& /*record*/) {});
  require(again.end == span.end, "a reader that stops at that batch agrees");
}

}  // namespace
}  // namespace perdure::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  perdure::fuzz::run({data, size});
  return 0;
}
