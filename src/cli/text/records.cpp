#include "cli/text/records.hpp"

#include <perdure/map.hpp>

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "cli/text/escape.hpp"

namespace perdure::cli {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

bool is_plain(char byte) { return byte != '\t' && byte != '\n' && byte != '\r' && byte != '\\' && byte != 0; }

}  // namespace

void write_record(std::string_view key, std::string_view value,
                  detail::FunctionRef<void(std::string_view)> emit) {
  escape(key, emit);
  emit("\t");
  escape(value, emit);
  emit("\n");
}

RecordReader::RecordReader(std::string_view name, ByteSource source, Values values)
    : name_(name),
      decoder_(source),
      key_{"key", Map::max_key_bytes},
      value_{"value", Map::max_value_bytes, values == Values::keep} {}

bool RecordReader::next() {
  try {
    return read_record();
  } catch (const BadText& fault) {
    fail(ErrorCode::invalid_argument, "{}, line {}: {}. Nothing was loaded", name_, line_, fault.what());
  }
}

bool RecordReader::read_record() {
  do {
    skip_line_end();
    if (peek() == end_of_input) return false;
    key_.clear();
    skip_byte_order_mark();
    read_field(key_);
  } while (peek() != '\t' && key_.bytes.find_first_not_of(' ') == std::string::npos);

  if (peek() != '\t') refuse_missing_tab();
  take();
  value_.clear();
  read_field(value_);
  while (peek() == '\t') take();  // A spreadsheet's empty columns.
  if (!at_line_end()) {
    throw BadText(R"(it has more than one tab. A record is KEY<TAB>VALUE; write \t for a tab inside either)");
  }
  return true;
}

void RecordReader::read_field(Field& field) {
  while (!at_line_end() && peek() != '\t') {
    const int byte = peek();
    if (byte == 0) {
      // Wide text has one beside every tab, so without its mark it cannot get past this.
      throw BadText(
          "it holds a zero byte. If this is UTF-16, save it with a byte order mark (BOM) or as UTF-8; "
          R"(otherwise write \x00)");
    }
    if (byte == '\\') {
      take();
      const std::optional<char> meant = read_escape([this] { return take(); });
      if (!meant) throw BadText(format_text("the {} has a bad escape. {}", field.name, escape_rule));
      field.append({&*meant, 1});
    } else {
      const std::string_view run(unread_.begin(), std::ranges::find_if_not(unread_, is_plain));
      field.append(run);
      unread_.remove_prefix(run.size());
    }
  }
}

// At the start of any line, since files that were joined keep theirs. A key's own is escaped.
void RecordReader::skip_byte_order_mark() {
  std::size_t matched = 0;
  while (matched < byte_order_mark.size() && peek() == static_cast<unsigned char>(byte_order_mark[matched])) {
    take();
    ++matched;
  }
  if (matched > 0 && matched < byte_order_mark.size()) key_.append(byte_order_mark.substr(0, matched));
}

void RecordReader::skip_line_end() {
  const std::uint64_t ended_line = line_;
  for (; peek() == '\r'; ++line_) take();
  follows_lone_cr_ = line_ != ended_line && peek() != '\n';
  if (peek() == '\n') {  // With any CRs before it: CRLF that was converted again has two.
    take();
    line_ = ended_line + 1;
  }
}

void RecordReader::refuse_missing_tab() {
  const bool touches_lone_cr = follows_lone_cr_ || (take() == '\r' && peek() != '\n');
  throw BadText(
      format_text("{} has no tab. A record is KEY<TAB>VALUE{}", excerpt(key_.bytes),
                  touches_lone_cr ? R"(, and a carriage return ends it; write \r for one inside)" : ""));
}

bool RecordReader::at_line_end() {
  const int byte = peek();
  return byte == '\n' || byte == '\r' || byte == end_of_input;
}

int RecordReader::peek() {
  if (unread_.empty()) unread_ = decoder_.next();
  return unread_.empty() ? end_of_input : static_cast<unsigned char>(unread_.front());
}

int RecordReader::take() {
  const int byte = peek();
  if (byte != end_of_input) unread_.remove_prefix(1);
  return byte;
}

void RecordReader::Field::append(std::string_view more) {
  size_bytes += more.size();
  if (size_bytes > max_bytes) {
    throw BadText(format_text("the {} is longer than the limit of {}", name, format_size(max_bytes)));
  }
  if (is_kept) bytes.append(more);
}

void RecordReader::Field::clear() {
  bytes.clear();
  size_bytes = 0;
}

}  // namespace perdure::cli
