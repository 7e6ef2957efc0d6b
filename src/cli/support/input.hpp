#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/descriptor.hpp"

namespace perdure::cli {

/// A file that the user named, or standard input for `-`. Failures throw `Error`.
class Input {
 public:
  enum class Passes { one, two };

  /// For two passes, what is not a regular file is copied to a nameless temporary one as it is read.
  Input(const std::string& path, Passes passes);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_terminal() const;
  /// How many bytes there are in all, or 0 if that is not known.
  [[nodiscard]] std::uint64_t size_bytes() const { return size_bytes_; }
  /// How many this pass has read.
  [[nodiscard]] std::uint64_t position() const { return position_; }

  /// Reads what is there, and returns how much: 0 only at the end.
  std::size_t read(std::span<char> into);

  /// Starts the second pass, once the first has reached the end.
  void rewind();

 private:
  void copy_aside(std::span<const char> bytes);

  std::string name_;
  Descriptor file_;
  Descriptor copy_;
  /// Where we found the file: a shell may have read some of standard input already.
  std::uint64_t start_ = 0;
  std::uint64_t size_bytes_ = 0;
  std::uint64_t position_ = 0;
  bool ended_ = false;
};

}  // namespace perdure::cli
