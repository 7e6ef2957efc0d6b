#include "cli/stream/listing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "cli/support/output.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

std::string_view word_for(WriterState writer) {
  if (writer == WriterState::running) return "running";
  return writer == WriterState::finished ? "finished" : "died";
}

std::string utc_time_of(const VersionInfo& info) {
  using std::chrono::floor;
  const auto seconds = floor<std::chrono::seconds>(info.time);
  const std::time_t since_epoch = seconds.time_since_epoch().count();
  std::tm fields{};
  ::gmtime_r(&since_epoch, &fields);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T", &fields);
  return format_text("{}.{:03}Z", text.data(), floor<std::chrono::milliseconds>(info.time - seconds).count());
}

std::uint64_t bytes_of_arrays(const VersionInfo& info) {
  std::uint64_t total_bytes = 0;
  for (const ArrayInfo& array : info.arrays) total_bytes += array.layout.size_bytes();
  return total_bytes;
}

std::string text_of(const Attribute& value, bool is_whole) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&value)) return format_text("{}", *real);
  const auto& text = std::get<std::string>(value);
  return is_whole ? format_text("'{}'", escaped(text)) : excerpt(text);
}

JsonObject json_of_attributes(const Attributes& attributes) {
  JsonObject json;
  for (const auto& [key, value] : attributes) {
    const std::string name = escaped(key);
    if (const auto* integer = std::get_if<std::int64_t>(&value)) json.integer(name, *integer);
    if (const auto* text = std::get_if<std::string>(&value)) json.bytes(name, *text);
    if (const auto* real = std::get_if<double>(&value)) {
      std::isfinite(*real) ? json.real(name, *real) : json.text(name, text_of(value, true));
    }
  }
  return json;
}

JsonObject json_of_array(const ArrayInfo& array) {
  const ArrayLayout& layout = array.layout;
  JsonObject json;
  json.bytes("name", array.name).text("type", name_of(layout.type)).numbers("shape", layout.shape);
  if (!layout.global_offset.empty()) json.numbers("global_offset", layout.global_offset);
  if (!layout.global_shape.empty()) json.numbers("global_shape", layout.global_shape);
  json.boolean("column_major", layout.is_column_major).number("size_bytes", layout.size_bytes());
  return json;
}

}  // namespace

void print_rank(const StoreStatus& status) {
  std::string kept = format_text("versions {} to {}", status.oldest, status.durable);
  if (status.oldest == status.durable) {
    kept = status.durable == 0 ? "no version" : format_text("version {}", status.durable);
  }
  print_line("rank {}{}: {}; the writer {} {}", status.rank,
             status.ranks == 0 ? "" : format_text(" of {}", status.ranks), kept,
             status.writer == WriterState::running ? "is" : "has", word_for(status.writer));
}

void print_version(const VersionInfo& info, bool with_arrays) {
  std::string attributes;
  for (const auto& [key, value] : info.attributes) {
    attributes += format_text("  {}={}", escaped(key), text_of(value, with_arrays));
  }
  print_line("  {:>6}  {}  {}, {} ({} stored){}", info.version, utc_time_of(info),
             count_of(info.arrays.size(), "array"), format_size(bytes_of_arrays(info)),
             format_size(info.stored_bytes), attributes);
  if (!with_arrays) return;
  constexpr std::size_t widest_column = 32;
  std::size_t width = 1;
  for (const ArrayInfo& array : info.arrays) width = std::clamp(array.name.size(), width, widest_column);
  for (const ArrayInfo& array : info.arrays) {
    print_line("          {:<{}}  {:>10}  {}", escaped(array.name), width,
               format_size(array.layout.size_bytes()), array.layout.to_string());
  }
}

JsonObject json_of_rank(const StoreStatus& status, std::span<const JsonObject> versions) {
  JsonObject json;
  json.integer("rank", status.rank)
      .integer("rank_count", status.ranks)
      .text("writer", word_for(status.writer))
      .integer("oldest", status.oldest)
      .integer("latest", status.durable)
      .integer("cut_off", status.cut_off)
      .objects("versions", versions);
  return json;
}

JsonObject json_of_version(const VersionInfo& info, bool with_arrays) {
  JsonObject json;
  json.integer("version", info.version)
      .text("time", utc_time_of(info))
      .object("attributes", json_of_attributes(info.attributes))
      .number("array_count", info.arrays.size())
      .number("size_bytes", bytes_of_arrays(info))
      .number("stored_bytes", info.stored_bytes);
  if (!with_arrays) return json;
  std::vector<JsonObject> arrays;
  arrays.reserve(info.arrays.size());
  for (const ArrayInfo& array : info.arrays) arrays.push_back(json_of_array(array));
  json.objects("arrays", arrays);
  return json;
}

}  // namespace perdure::cli
