#pragma once

// The text form of a map: `key<TAB>value` lines with backslash escapes.

#include <cstdint>
#include <string>
#include <string_view>

#include "cli/text/decoder.hpp"

namespace perdure::cli {

/// Hands `emit` the line for one record, piece by piece.
void write_record(std::string_view key, std::string_view value,
                  detail::FunctionRef<void(std::string_view)> emit);

/// Reads records as people save them, in memory that does not grow with the input.
///
/// LF, CRLF and CR all end a line. That is never a guess: a record has exactly one tab, so a CR that was
/// meant as data leaves a line with none, which is refused.
class RecordReader {
 public:
  enum class Values { keep, check_only };

  /// `name` is for messages. `source` must outlive this.
  RecordReader(std::string_view name, ByteSource source, Values values);

  /// Moves to the next record. Returns false at the end. Throws `Error`, naming the line, for a bad one.
  bool next();

  [[nodiscard]] std::string_view key() const { return key_.bytes; }
  [[nodiscard]] std::string_view value() const { return value_.bytes; }
  /// Whether the line is tabs and nothing else.
  [[nodiscard]] bool is_bare_tab() const { return key_.size_bytes == 0 && value_.size_bytes == 0; }
  [[nodiscard]] std::uint64_t line() const { return line_; }

 private:
  struct Field {
    std::string_view name;
    std::size_t max_bytes = 0;
    bool is_kept = true;
    std::string bytes{};
    std::size_t size_bytes = 0;

    void append(std::string_view more);
    void clear();
  };

  static constexpr int end_of_input = -1;

  bool read_record();
  /// Reads up to a tab, the end of the line or the end of the input, and leaves that unread.
  void read_field(Field& field);
  void skip_byte_order_mark();
  void skip_line_end();
  [[noreturn]] void refuse_missing_tab();

  bool at_line_end();
  int peek();
  int take();

  std::string name_;
  Decoder decoder_;
  std::string_view unread_;
  Field key_;
  Field value_;
  std::uint64_t line_ = 1;
  bool follows_lone_cr_ = false;
};

}  // namespace perdure::cli
