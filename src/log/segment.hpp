#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/uuid.hpp"
#include "log/segment_supply.hpp"
#include "medium/medium.hpp"

namespace perdure::log {

/// True on persistent memory.
inline bool has_line_records(const Medium& medium) { return medium.tear_bytes() == line_bytes; }

/// One file of the log. It has its full length from the start, so a shorter file is damage and
/// never a torn tail. Records begin at `first_offset`.
struct Segment {
  static constexpr std::uint64_t first_offset = block_bytes;

  /// Makes `blank` a segment, by giving it a header. Durable on return.
  static Segment create(Medium& medium, const Uuid& owner, const SegmentSupply::Blank& blank,
                        std::uint64_t previous_end);
  static Segment open(Medium& medium, const Uuid& owner, std::uint64_t number, Access access);

  static std::string name_of(std::uint64_t number);
  /// The number of the segment that has this file name, if it is a segment's.
  static std::optional<std::uint64_t> number_of(std::string_view name);

  std::uint64_t number = 0;
  std::uint64_t size_bytes = 0;
  /// Where the records of the segment before this one end.
  std::uint64_t previous_end = 0;
  /// Records start on multiples of this.
  std::uint64_t unit_bytes = sector_bytes;
  std::shared_ptr<File> file;
};

}  // namespace perdure::log
