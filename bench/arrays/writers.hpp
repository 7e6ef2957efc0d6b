#pragma once

// The ways to save a simulation's arrays that the array suites compare.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace perdure::bench {

/// Arrays of doubles and of one size, which lie one after another.
struct ArraySet {
  std::span<std::byte> memory;
  std::size_t count = 1;

  [[nodiscard]] std::size_t array_bytes() const { return memory.size() / count; }
  [[nodiscard]] std::span<std::byte> at(std::size_t array) const {
    return memory.subspan(array * array_bytes(), array_bytes());
  }
  [[nodiscard]] static std::string name_of(std::size_t array) {
    return "array" + std::to_string(100'000 + array);
  }
};

class SnapshotWriter {
 public:
  SnapshotWriter() = default;
  SnapshotWriter(const SnapshotWriter&) = delete;
  SnapshotWriter& operator=(const SnapshotWriter&) = delete;
  virtual ~SnapshotWriter() = default;

  /// Durable on return, and a crash meanwhile leaves the last one. Only `memcpy` is neither.
  virtual void snapshot() = 0;
};

using Writer = std::unique_ptr<SnapshotWriter>;
using Directory = const std::filesystem::path&;

/// As many as a store with `keep=2` has in use.
inline constexpr std::size_t rotated_copies = 3;

/// Whether a snapshot makes a new file, or writes over the oldest.
enum class Files { created, reused };

Writer make_store_writer(const ArraySet& arrays, Directory directory, const std::string& options);
Writer make_memcpy_writer(const ArraySet& arrays);
/// One `write` of all the memory. `flags` are added to those of `open`.
Writer make_raw_writer(const ArraySet& arrays, Directory directory, Files files, int flags = 0);
Writer make_hdf5_writer(const ArraySet& arrays, Directory directory, Files files);
/// `library` is ADIOS2's C library.
Writer make_adios2_writer(const ArraySet& arrays, Directory directory, const std::string& library);

/// Syncs a file or a directory.
void sync_path(const std::filesystem::path& path);

}  // namespace perdure::bench
