#include "log/segment.hpp"

#include <charconv>

#include "base/error.hpp"
#include "medium/file_header.hpp"

namespace perdure::log {
namespace {

constexpr Magic segment_magic = {'P', 'D', 'L', 'O', 'G', 'S', 'E', 'G'};
constexpr std::string_view name_prefix = "log.";

struct SegmentFields {
  std::uint64_t number;
  std::uint64_t size_bytes;
  std::uint64_t previous_end;
};

std::uint64_t unit_bytes_of(std::uint32_t required_features) {
  return (required_features & line_records_feature) != 0 ? line_bytes : sector_bytes;
}

}  // namespace

Segment Segment::create(Medium& medium, const Uuid& owner, const SegmentSupply::Blank& blank,
                        std::uint64_t previous_end) {
  const std::uint32_t features = has_line_records(medium) ? line_records_feature : 0;
  write_file_header(*blank.file, segment_magic, owner,
                    bytes_of(SegmentFields{blank.number, blank.size_bytes, previous_end}), 0, features);
  blank.file->sync();
  return {blank.number, blank.size_bytes, previous_end, unit_bytes_of(features), blank.reader};
}

Segment Segment::open(Medium& medium, const Uuid& owner, std::uint64_t number, Access access) {
  const std::shared_ptr<File> file = open_required(medium, name_of(number), access);
  const FileHeader header = read_file_header(*file, segment_magic, owner, access);
  const auto fields = header.body_as<SegmentFields>();
  if (fields.number != number) fail_damaged(file->path(), format_text("it holds segment {}", fields.number));
  if (fields.size_bytes < first_offset || fields.size_bytes % sector_bytes != 0) {
    fail_damaged(file->path(), "its recorded size is impossible");
  }
  require_size(*file, fields.size_bytes);
  return {number, fields.size_bytes, fields.previous_end, unit_bytes_of(header.required_features), file};
}

std::string Segment::name_of(std::uint64_t number) { return format_text("{}{:08}", name_prefix, number); }

std::optional<std::uint64_t> Segment::number_of(std::string_view name) {
  if (!name.starts_with(name_prefix)) return std::nullopt;
  std::uint64_t number = 0;
  std::from_chars(name.data() + name_prefix.size(), name.data() + name.size(), number);
  return name == name_of(number) ? std::optional(number) : std::nullopt;
}

}  // namespace perdure::log
