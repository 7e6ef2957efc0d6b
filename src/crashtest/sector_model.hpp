#pragma once

#include <perdure/detail/function_ref.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/bytes.hpp"
#include "crashtest/choice.hpp"

namespace perdure::crashtest {

/// The sectors and the length of one file: rules 1, 2 and 4 of medium/medium.hpp. `step` is the index of
/// the operation that makes a change.
class SectorModel {
 public:
  using Sector = std::array<std::byte, sector_bytes>;
  /// Is given the newest option of each choice, in the order of `list_choices`, and picks one.
  using Pick = detail::FunctionRef<std::size_t(std::size_t newest)>;

  struct Content {
    std::uint64_t size_bytes = 0;
    /// In the order of their offsets. The rest hold zeros.
    std::vector<std::pair<std::uint64_t, const Sector*>> sectors;
  };

  /// Leaves the length alone, as `resize` leaves the sectors.
  void write(std::size_t step, std::uint64_t offset, Bytes bytes);
  void resize(std::size_t step, std::uint64_t size_bytes);
  /// Makes part of one sector durable, whatever becomes of the rest.
  void settle(std::uint64_t offset, Bytes bytes);
  void sync();
  void sync_size();
  void fail_sync();

  void list_choices(ChoiceList& choices) const;
  [[nodiscard]] Content after_cut(Pick pick) const;

  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] const Sector& cached_sector(std::uint64_t offset) const;
  /// The offsets of those in a range that may not be all zeros.
  [[nodiscard]] std::set<std::uint64_t> known_sectors(std::uint64_t start, std::uint64_t end) const;

 private:
  template <class T>
  struct Changes {
    std::vector<std::size_t> steps;
    std::vector<T> values;
  };

  struct UnsyncedSector : Changes<Sector> {
    /// A failed sync has marked it clean, so later syncs pass it by.
    bool is_stranded = false;
  };

  void store_sector(std::size_t step, std::uint64_t offset, const Sector& content);

  // Both are keyed by the sector's offset. A sector that is in neither holds zeros.
  std::map<std::uint64_t, Sector> durable_;
  std::map<std::uint64_t, UnsyncedSector> unsynced_;
  std::uint64_t durable_size_ = 0;
  Changes<std::uint64_t> sizes_;
};

}  // namespace perdure::crashtest
