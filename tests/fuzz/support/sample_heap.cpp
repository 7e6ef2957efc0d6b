#include "fuzz/support/sample_heap.hpp"

#include <algorithm>

#include "base/checksum.hpp"
#include "medium/file_header.hpp"

namespace perdure::fuzz {

SampleHeap::SampleHeap() : medium_(open_medium(path(), Options::parse("network_fs"))) {
  std::filesystem::copy(SAMPLE_HEAP, path());
  file_names_ = medium_->list();
  for (const std::string& name : file_names_) {
    const std::unique_ptr<File> file = medium_->open(name, Access::read);
    originals_[name].resize(file->size());
    file->read(0, originals_[name]);
  }
  const auto anchor_header = load_unaligned<FileHeader>(original("log.anchor").data());
  owner_ = anchor_header.owner;
  anchor_ = anchor_header.body_as<log::Anchor>();

  const log::View view = log::View::open(*medium_, owner_, anchor_, Access::read);
  log::scan(view, std::nullopt, [&](const log::Record& record) {
    auto segment = view.segments.begin();
    while (segment->file.get() != record.file) ++segment;
    StoredRecord stored{segment->number,
                        record.payload_offset - sizeof(log::RecordHeader),
                        {},
                        {record.payload.begin(), record.payload.end()}};
    record.file->read(stored.offset, mutable_bytes_of(stored.header));
    records_.push_back(std::move(stored));
  });
}

SampleHeap& SampleHeap::fresh() {
  static SampleHeap heap;
  for (const std::string& name : heap.changed_) {
    const std::unique_ptr<File> file = heap.medium_->open_or_create(name);
    file->write(0, heap.original(name));
    file->resize(heap.original(name).size());
  }
  heap.changed_.clear();
  return heap;
}

StoredRecord SampleHeap::next_record() const {
  const StoredRecord& last = records_.back();
  StoredRecord next{last.segment, last.offset + log::record_bytes(last.payload.size()), last.header, {}};
  next.header.payload_bytes = 0;
  next.header.durable_batch = next.header.batch++;
  next.header.part = 0;
  return next;
}

std::unique_ptr<File> SampleHeap::edit(const std::string& name) {
  changed_.insert(name);
  return medium_->open_or_create(name);
}

void SampleHeap::remove(const std::string& name) {
  changed_.insert(name);
  medium_->remove(name);
}

void SampleHeap::write_record(StoredRecord record) {
  const std::unique_ptr<File> file = edit(log::Segment::name_of(record.segment));
  const std::uint64_t payload_offset = record.offset + sizeof record.header;
  file->write(payload_offset, record.payload);
  // The header may claim more or less than was written.
  record.payload.resize(std::min<std::size_t>(record.header.payload_bytes, log::max_payload_bytes));
  file->read(payload_offset, record.payload);
  record.header.payload_checksum = checksum(record.payload);
  record.header.checksum = checksum_of_fields(record.header, owner_.seed(record.segment, record.offset));
  file->write(record.offset, bytes_of(record.header));
}

}  // namespace perdure::fuzz
