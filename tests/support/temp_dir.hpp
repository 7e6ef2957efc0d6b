#pragma once

#include <filesystem>
#include <string_view>

namespace perdure::testing {

/// A new directory that is removed with all its content.
class TempDir {
 public:
  /// In the system's temporary directory.
  TempDir();
  explicit TempDir(const std::filesystem::path& parent);
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace perdure::testing
