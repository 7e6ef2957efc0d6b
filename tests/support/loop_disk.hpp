#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "support/temp_dir.hpp"

namespace perdure::testing {

/// A real ext4 file system in an image file of its own. Needs root.
class LoopDisk {
 public:
  LoopDisk() = default;
  LoopDisk(const LoopDisk&) = delete;
  LoopDisk& operator=(const LoopDisk&) = delete;
  ~LoopDisk();

  /// Makes and mounts it. Returns why not, if this machine does not allow that.
  std::optional<std::string> create(std::uint64_t size_bytes);

  std::filesystem::path operator/(std::string_view name) const { return mount_point_ / name; }

  /// Takes all free space but `spare_bytes`, and keeps what it took before.
  void fill(std::uint64_t spare_bytes) const;
  /// Gives back what `fill` took.
  void make_room() const;

  /// Stops this file system, and no other, without flushing anything. All later calls on it fail.
  void cut_power();
  /// No file on it may be open.
  void remount();
  /// No file on it may be open for writing.
  void make_read_only();

 private:
  std::optional<std::string> mount();

  TempDir dir_;
  std::filesystem::path image_ = std::filesystem::canonical(dir_.path()) / "image";
  std::filesystem::path mount_point_ = dir_ / "mount";
  bool is_mounted_ = false;
};

}  // namespace perdure::testing
