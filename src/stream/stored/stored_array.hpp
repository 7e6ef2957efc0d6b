#pragma once

#include <perdure/detail/function_ref.hpp>
#include <perdure/store.hpp>

#include <memory>
#include <string>
#include <vector>

#include "stream/stored/format.hpp"

namespace perdure::stream {

/// What one version wrote of an array.
struct Layer {
  std::int64_t version = 0;
  Entry entry;
  std::uint64_t table_offset = 0;
  std::uint64_t seed = 0;
};

/// One version of one array, in its segment. Whatever it gives has passed its checksums. It is the caller's
/// task to keep the segment from being recycled.
struct StoredArray {
  std::string name;
  std::shared_ptr<File> file;
  /// The newest first. The last is whole.
  std::vector<std::shared_ptr<const Layer>> layers;

  [[nodiscard]] const ArrayLayout& layout() const { return layers.front()->entry.layout; }
  /// Throws if the range leaves the array.
  void read(std::uint64_t offset_bytes, MutableBytes out) const;
  /// Reads it all, a piece at a time.
  void for_each_piece(detail::FunctionRef<void(std::uint64_t first_block, Bytes)> visit) const;
  [[nodiscard]] bool can_be_mapped() const;
  /// A mapping keeps `pin`.
  [[nodiscard]] ArrayView view(std::shared_ptr<const void> pin) const;
  /// Checks only what the newest layer holds.
  void check_newest_layer(detail::FunctionRef<void(std::uint64_t size_bytes)> on_checked) const;
};

/// Who wrote a version. See `Head`.
struct Origin {
  std::uint64_t generation = 0;
  std::uint64_t timeline = 0;
};

/// Every array of one version.
struct StoredVersion {
  VersionInfo info;  ///< Without its list of arrays.
  Origin origin;
  std::vector<StoredArray> arrays;
};

}  // namespace perdure::stream
