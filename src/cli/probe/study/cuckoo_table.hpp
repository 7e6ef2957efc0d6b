#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/checksum.hpp"
#include "cli/probe/study/barrier.hpp"

namespace perdure::cli::probe {

/// Two tables. A key, which is never 0, has one cell in each and lives in either.
class CuckooTable {
 public:
  /// Three cells, since two tables stop working when they are half full.
  static constexpr std::size_t bytes_per_key = 3 * line_bytes;

  explicit CuckooTable(MutableBytes memory) : cells_(array_in<Cell>(memory)) {}

  [[nodiscard]] bool contains(std::uint64_t key) const {
    return cell_for(key, 0).key == key || cell_for(key, 1).key == key;
  }

  /// `key` must be absent. False if there is no room.
  bool insert(std::uint64_t key, Barrier barrier) {
    if (count_ >= cells_.size() * 2 / 5) return false;
    ++count_;
    if (const std::uint64_t homeless = place(key, barrier); homeless != 0) rehash(homeless, barrier);
    return true;
  }

  bool erase(std::uint64_t key, Barrier barrier) {
    for (std::size_t table = 0; table < 2; ++table) {
      Cell& cell = cell_for(key, table);
      if (cell.key != key) continue;
      barrier.set(cell.key, 0);
      --count_;
      return true;
    }
    return false;
  }

 private:
  struct alignas(line_bytes) Cell {
    std::uint64_t key;
  };

  [[nodiscard]] Cell& cell_for(std::uint64_t key, std::size_t table) const {
    const std::size_t table_cells = cells_.size() / 2;
    return cells_[table * table_cells + checksum(bytes_of(key), seed_ + table) % table_cells];
  }

  /// Each key pushes the next into its other cell. Returns the one left over if that goes on too long.
  std::uint64_t place(std::uint64_t key, Barrier barrier) {
    constexpr std::size_t max_moves = 200;
    for (std::size_t move = 0; move < max_moves && key != 0; ++move) {
      Cell& cell = cell_for(key, move % 2);
      std::swap(key, cell.key);
      barrier.persist(cell);
    }
    return key;
  }

  // With new hash functions, and not a larger table, so that the working set keeps its size.
  void rehash(std::uint64_t homeless, Barrier barrier) {
    std::vector<std::uint64_t> keys = {homeless};
    for (const Cell& cell : cells_) {
      if (cell.key != 0) keys.push_back(cell.key);
    }
    do {
      seed_ += 2;
      std::ranges::fill(cells_, Cell{});
    } while (!std::ranges::all_of(keys, [&](std::uint64_t key) { return place(key, {}) == 0; }));
    barrier.write_back(cells_);
    barrier.fence();
  }

  std::span<Cell> cells_;
  std::size_t count_ = 0;
  std::uint64_t seed_ = 0;
};

}  // namespace perdure::cli::probe
