#pragma once

// A log is a sequence of numbered batches, each of one or more records. A batch counts only if all its
// records are whole. docs/format.md gives the layout.

#include <cstdint>

#include "base/bytes.hpp"
#include "base/mapping.hpp"

namespace perdure::log {

/// Records start on multiples of their segment's unit, which is what the medium writes whole: a sector or a
/// line. So appending never changes a unit that was acknowledged.
struct RecordHeader {
  static constexpr std::uint32_t expected_magic = 0x4345'5250;  // "PREC"

  std::uint32_t magic = expected_magic;
  std::uint32_t payload_bytes = 0;
  std::uint64_t batch = 0;
  std::uint64_t durable_batch = 0;  ///< The highest batch that was durable when this was written.
  std::uint64_t generation = 0;     ///< Which opening of the log wrote this.
  std::uint32_t part = 0;           ///< Its place in the batch, from 0.
  std::uint32_t ends_batch = 0;
  std::uint64_t payload_checksum = 0;
  std::uint64_t checksum = 0;
};

inline constexpr std::size_t max_record_bytes = mib;
inline constexpr std::size_t max_payload_bytes = max_record_bytes - sizeof(RecordHeader);

constexpr std::uint64_t record_bytes(std::uint64_t payload_bytes, std::uint64_t unit_bytes = sector_bytes) {
  return align_up(sizeof(RecordHeader) + payload_bytes, unit_bytes);
}

/// Adds the header, its checksums and the padding to a whole record, which holds its payload.
void frame_in_place(MutableBytes record, const RecordHeader& fields, std::uint64_t seed);

/// Room to build one record in place, so that its payload is copied only once.
class RecordBuffer {
 public:
  [[nodiscard]] MutableBytes payload() const { return memory_.bytes().subspan(sizeof(RecordHeader)); }

  /// As `frame_in_place`. Returns the whole record.
  Bytes frame(const RecordHeader& fields, std::uint64_t seed, std::uint64_t unit_bytes);

 private:
  Mapping memory_{max_record_bytes};
};

/// True if `header` was written at the place that `seed` stands for.
bool is_intact(const RecordHeader& header, std::uint64_t seed);

/// Where a batch starts, or will.
struct Position {
  std::uint64_t segment = 0;
  std::uint64_t offset = 0;
  std::uint64_t batch = 0;

  bool operator==(const Position&) const = default;
};

}  // namespace perdure::log
