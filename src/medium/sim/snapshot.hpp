#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"

namespace perdure::sim {

/// A sparse file's content. Equal contents have equal snapshots.
struct FileSnapshot {
  std::uint64_t size_bytes = 0;
  /// The longest runs of sectors that are not all zeros, by offset. The last ends at `size_bytes` or before.
  std::map<std::uint64_t, std::vector<std::byte>> extents;

  /// Adds the sector at `offset`, which lies after all added before. What lies past the end is dropped.
  void append_sector(std::uint64_t offset, Bytes sector);

  bool operator==(const FileSnapshot&) const = default;
};

/// A directory's regular files, by name. No value means that the directory does not exist.
using DirectorySnapshot = std::optional<std::map<std::string, FileSnapshot>>;

DirectorySnapshot read_snapshot(const std::filesystem::path& directory);

/// Creates `directory`, which must not exist, with holes where the snapshot has zeros. Syncs nothing.
void write_snapshot(const DirectorySnapshot& snapshot, const std::filesystem::path& directory);

}  // namespace perdure::sim
