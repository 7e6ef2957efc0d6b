#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/process.hpp"
#include "support/temp_dir.hpp"

namespace perdure::testing {

using Records = std::map<std::string, std::string>;

extern const char* const perdure_program;
extern const char* const perdure_version;

/// Status 0, this on standard output, and nothing on standard error.
::testing::Matcher<ProcessResult> prints(const ::testing::Matcher<const std::string&>& out);
::testing::Matcher<ProcessResult> succeeds();
/// Status 2, nothing on standard output, and a message that holds `text`.
::testing::Matcher<ProcessResult> is_refused(const std::string& text);
/// Status 1, and nothing on standard output.
::testing::Matcher<ProcessResult> answers_no();

/// Runs the real program in a directory of its own, where the heap is called `h`.
class CommandTest : public ::testing::Test {
 protected:
  ProcessResult perdure(std::vector<std::string> arguments, const std::string& input = "") const;
  /// For redirections and pipelines. In `script`, `perdure` is the program.
  [[nodiscard]] std::vector<std::string> shell_command(const std::string& script) const;
  ProcessResult shell(const std::string& script, const std::string& input = "") const;

  void write_file(std::string_view name, std::string_view content) const;
  /// The content of each file of a heap, by name.
  [[nodiscard]] Records files_of(std::string_view heap) const;

  // These two go through the library, so that a command is not checked against its own mirror image.
  void store(const Records& records, std::string_view map = "default") const;
  [[nodiscard]] Records stored(std::string_view map = "default", std::string_view heap = "h") const;

  TempDir directory_;
  std::filesystem::path heap_path_ = directory_ / "h";
};

/// `count` records with distinct keys, and values of `value_bytes` bytes.
Records numbered_records(int count, std::size_t value_bytes = 8);
/// For records that need no escapes.
std::string as_lines(const Records& records);
/// The 256 byte values, in order.
std::string every_byte();

}  // namespace perdure::testing
