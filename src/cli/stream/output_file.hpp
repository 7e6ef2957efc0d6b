#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace perdure::cli {

/// A file that gets its name only when it is whole and durable. `-` is standard output, and a device or a
/// pipe is written as it is. Failures throw `Error`.
class OutputFile {
 public:
  explicit OutputFile(const std::string& name);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void finish();

 private:
  std::string name_;
  Descriptor file_;
  /// Both are empty if no rename is due.
  std::filesystem::path target_;
  std::filesystem::path partial_;
  bool is_nameless_ = false;
};

}  // namespace perdure::cli
