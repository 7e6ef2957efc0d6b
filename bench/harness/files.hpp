#pragma once

#include <cstdint>
#include <filesystem>

namespace perdure::bench {

/// A new directory under `parent`, which is created if need be. It is removed with all its content.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(const std::filesystem::path& parent);
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  /// Also waits for the file system, so that freeing the space does not disturb the next measurement.
  ~ScratchDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// The blocks that the directory's files occupy. Files may come and go meanwhile.
std::uint64_t disk_use_bytes(const std::filesystem::path& directory);

/// Reads the directory's files, except their holes, into the page cache.
void warm_page_cache(const std::filesystem::path& directory);

void sync_files(const std::filesystem::path& directory);

/// Syncs the directory's files and drops them, and no others, from the page cache.
void evict_from_page_cache(const std::filesystem::path& directory);

}  // namespace perdure::bench
