#pragma once

// Small files and temporary directories.

#include <filesystem>
#include <string>
#include <string_view>

namespace perdure::crashtest {

/// A new private directory, called `prefix` and six more characters.
std::filesystem::path make_unique_directory(const std::filesystem::path& prefix);

/// A temporary directory that is removed with all its content.
class Scratch {
 public:
  /// Under TMPDIR if that is set, else in memory if there is room, else under /tmp.
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

std::string read_text(const std::filesystem::path& path);
void write_text(const std::filesystem::path& path, std::string_view text);

}  // namespace perdure::crashtest
