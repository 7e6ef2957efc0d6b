#pragma once

#include <perdure/export.h>
#include <perdure/options.hpp>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace perdure {

/// How to open a store. Each field's comment starts with its spelling in an option string.
struct PERDURE_API StoreOptions {
  static constexpr std::int64_t all_versions = std::int64_t{1} << 48;

  /// `readonly`, `create`, `medium`, `write_back`, `non_temporal`, `domain`, `fence_delay`, `tracker`,
  /// `network_fs` and `lock_wait`: as for a heap. A reader spends `lock_wait` waiting for the store to
  /// appear.
  Options shared{};
  /// `keep=2|all`: how many of the newest versions stay.
  std::int64_t keep = 2;
  /// `delta=on|off`: write only the 4 KiB blocks that have changed.
  bool delta = false;
  /// `direct=on|off`: write large versions past the page cache. Readers then get them from the disk.
  bool direct = true;
  /// `segment=4MiB`: small versions share a file up to this size. Space is freed a file at a time.
  std::uint64_t segment_bytes = std::uint64_t{4} << 20;
  /// `stage=256MiB`: how much of a snapshot may wait in memory. It is then not durable on return.
  std::uint64_t stage_bytes = 0;
  /// `precopy=on|off`: write arrays that the program seems to have finished with, before the snapshot.
  bool precopy = false;
  /// `bandwidth=64MiB`: the most to write to the medium in a second. 0 sets no limit.
  std::uint64_t bandwidth_bytes = 0;
  /// `archive=DIR`: a second directory, which gets copies. It may be on a network file system.
  std::filesystem::path archive{};
  /// `archive_every=10`: the versions that are multiples of this are copied.
  std::int64_t archive_every = 10;
  /// `archive_keep=2|all`: how many copies stay.
  std::int64_t archive_keep = 2;
  /// `mirror_dir=/dev/shm`: where a rank holds another's stage. It should be in memory.
  std::filesystem::path mirror_dir = "/dev/shm";
  /// `token=SECRET`: what `Store::connect` shows to the server.
  std::string token{};

  /// As `Options::parse`. A value cannot hold a comma.
  static StoreOptions parse(std::string_view text);
};

}  // namespace perdure
