#pragma once

#include <perdure/store_options.hpp>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stream/writing/batch.hpp"
#include "stream/writing/forecast.hpp"
#include "track/page_tracker.hpp"

namespace perdure::stream {

/// What the writer knows of one array.
struct Array {
  ArrayLayout layout;
  /// None if the program has not asked for it since the open. It is then carried from version to version.
  std::optional<Bytes> memory;
  /// Null unless the memory is the store's.
  std::shared_ptr<Mapping> owned;
  bool is_tracked = false;
  bool may_be_pinned = false;
  /// Whether the last version has it.
  bool is_stored = false;
  /// It was stored as bytes, and has now been given a type.
  bool has_new_layout = false;

  /// With deltas, the checksums of the last version's blocks. Empty if they are not known.
  std::vector<std::uint64_t> stored_sums;
  /// If it is tracked, the blocks that may have been written since that version.
  std::vector<bool> is_dirty;

  // Its part in the open batch.
  bool is_planned = false;
  std::optional<Change> change;
  std::vector<Run> runs;

  Forecast forecast;
};

/// The writer's arrays, and which of their blocks a version has to write. For one thread at a time.
class Arrays {
 public:
  using Table = std::map<std::string, Array, std::less<>>;

  /// `path` is for messages.
  Arrays(std::string path, const StoreOptions& options, const std::vector<ArrayInfo>& stored);

  Table& all() { return table_; }
  /// Throws if there is none.
  Array& named(std::string_view name);
  [[nodiscard]] std::uint64_t total_bytes() const { return total_bytes_; }
  /// Of those that have memory.
  [[nodiscard]] std::uint64_t live_bytes() const { return live_bytes_; }

  /// The array of that name, which is new if there was none. Throws if it has another layout.
  Array& declare(std::string_view name, const ArrayLayout& layout);
  /// Zeroed memory that suits the way in which changes are found.
  [[nodiscard]] std::shared_ptr<Mapping> allocate(std::uint64_t size_bytes) const;
  /// From now on the array lives in `memory`, which holds its stored content if it has any.
  void bring_to_life(Array& array, Bytes memory, std::shared_ptr<Mapping> owned);
  void remove(std::string_view name);

  /// Gives places in `batch` to the blocks that need one, and adds to `pieces` all that are not there as they
  /// are now. It may be called again for one batch. Returns how many bytes had been written, and have
  /// changed.
  std::uint64_t plan(Array& array, Batch& batch, std::vector<Piece>& pieces);
  /// Comes before a version's `plan` calls.
  void look_for_pinned_pages();
  /// Lists what the batch does to the arrays, and from then on counts it as the last version.
  void add_to_index(Batch& batch);
  /// Forgets the open batch.
  void drop_batch();

 private:
  void collect_dirty_blocks(Array& array);
  void place_changed_blocks(Array& array, Batch& batch);

  std::string path_;
  bool writes_deltas_;
  std::unique_ptr<track::PageTracker> tracker_;  ///< Null if every block has to be compared.
  bool has_pinned_pages_ = false;
  Table table_;
  std::vector<std::string> removed_;  ///< Since the last version, which has them.
  std::uint64_t total_bytes_ = 0;
  std::uint64_t live_bytes_ = 0;
};

}  // namespace perdure::stream
