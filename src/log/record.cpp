#include "log/record.hpp"

#include <algorithm>
#include <new>

#include "base/checksum.hpp"

namespace perdure::log {

void frame_in_place(MutableBytes record, const RecordHeader& fields, std::uint64_t seed) {
  std::ranges::fill(record.subspan(sizeof fields + fields.payload_bytes), std::byte{0});
  const std::uint64_t payload_checksum = checksum(record.subspan(sizeof fields, fields.payload_bytes));
  RecordHeader& header = *new (record.data()) RecordHeader(fields);
  header.payload_checksum = payload_checksum;
  header.checksum = checksum_of_fields(header, seed);
}

Bytes RecordBuffer::frame(const RecordHeader& fields, std::uint64_t seed, std::uint64_t unit_bytes) {
  const MutableBytes record = memory_.bytes().first(record_bytes(fields.payload_bytes, unit_bytes));
  frame_in_place(record, fields, seed);
  return record;
}

bool is_intact(const RecordHeader& header, std::uint64_t seed) {
  return header.magic == RecordHeader::expected_magic && header.payload_bytes <= max_payload_bytes &&
         header.checksum == checksum_of_fields(header, seed);
}

}  // namespace perdure::log
