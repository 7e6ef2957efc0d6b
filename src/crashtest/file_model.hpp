#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "crashtest/choice.hpp"
#include "medium/sim/snapshot.hpp"

namespace perdure::crashtest {

/// What is durable of one file, and what may be: rules 1, 2 and 4 of medium/medium.hpp. `step` is the
/// index of the operation that makes a change.
class FileModel {
 public:
  void write(std::size_t step, std::uint64_t offset, Bytes bytes);
  void zero(std::size_t step, std::uint64_t offset, std::uint64_t length);
  void resize(std::size_t step, std::uint64_t size_bytes);
  /// Changes whatever differs from `content`, and nothing else.
  void assign(std::size_t step, const sim::FileSnapshot& content);
  void sync();
  void fail_sync();

  void list_choices(ChoiceList& choices) const;
  [[nodiscard]] sim::FileSnapshot after_cut(SelectionReader& selection) const;
  /// What a read would see.
  [[nodiscard]] sim::FileSnapshot cached() const;

 private:
  using Sector = std::array<std::byte, sector_bytes>;

  template <class T>
  struct Changes {
    std::vector<std::size_t> steps;
    std::vector<T> values;
  };

  struct UnsyncedSector : Changes<Sector> {
    /// A failed sync has marked it clean, so later syncs pass it by.
    bool is_stranded = false;
  };

  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] const Sector& cached_sector(std::uint64_t offset) const;
  [[nodiscard]] std::vector<std::uint64_t> known_sectors(std::uint64_t start, std::uint64_t end) const;
  void store_sector(std::size_t step, std::uint64_t offset, const Sector& content);
  template <class Pick>
  sim::FileSnapshot assemble(Pick pick) const;

  // Both are keyed by the sector's offset. A sector that is in neither holds zeros.
  std::map<std::uint64_t, Sector> durable_;
  std::map<std::uint64_t, UnsyncedSector> unsynced_;
  std::uint64_t durable_size_ = 0;
  Changes<std::uint64_t> sizes_;
};

}  // namespace perdure::crashtest
