#include "log/record.hpp"

#include <algorithm>

#include "base/checksum.hpp"

namespace perdure::log {

Bytes RecordBuffer::frame(RecordHeader header, std::uint64_t seed, std::uint64_t unit_bytes) {
  header.payload_checksum = checksum(payload().first(header.payload_bytes));
  header.checksum = checksum_of_fields(header, seed);
  const MutableBytes record = memory_.bytes().first(record_bytes(header.payload_bytes, unit_bytes));
  store_unaligned(record.data(), header);
  std::ranges::fill(record.subspan(sizeof header + header.payload_bytes), std::byte{0});
  return record;
}

bool is_intact(const RecordHeader& header, std::uint64_t seed) {
  return header.magic == RecordHeader::expected_magic && header.payload_bytes <= max_payload_bytes &&
         header.checksum == checksum_of_fields(header, seed);
}

}  // namespace perdure::log
