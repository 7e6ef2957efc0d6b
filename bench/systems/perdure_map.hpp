#pragma once

#include <perdure/heap.hpp>
#include <perdure/map.hpp>

#include <filesystem>
#include <string>

#include "harness/system.hpp"

namespace perdure::bench {

/// A `perdure::Map` in a heap of its own.
class PerdureMap final : public System {
 public:
  /// `loaded` is the number of keys that the heap already holds.
  PerdureMap(const std::filesystem::path& path, const std::string& options, std::uint64_t loaded = 0);

  [[nodiscard]] std::string describe() const override;
  void load(std::uint64_t count) override;
  TurnResult run(const Turn& turn) override { return run_until(turn, {}); }

  TurnResult run_until(const Turn& turn, const StopRule& stop_rule);
  /// Inserts keys, in random order, until there are `count`. Does not wait for the disk.
  void grow_to(std::uint64_t count);
  /// Throws unless the key at `index` has a value of its own.
  void check(std::uint64_t index);

  Heap& heap() { return heap_; }

 private:
  std::string options_;
  Heap heap_;
  Map& map_;
  KeySpace keys_;
};

}  // namespace perdure::bench
