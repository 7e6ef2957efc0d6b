#pragma once

#include <perdure/stats.hpp>

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "heap/chunk_events.hpp"
#include "heap/region.hpp"
#include "track/watched_memory.hpp"

namespace perdure::detail {

/// `verify_writes=on`: compares all marked memory with a shadow at each checkpoint or commit, to find changes
/// that nobody declared, and looks in what changed for pointers that leave the heap.
///
/// One thread at a time calls it, with the heap at rest. Any thread may ask for the findings.
class Auditor {
 public:
  explicit Auditor(const Region& region);

  void apply(const ChunkEvent& event);
  /// Takes the present content of marked memory as declared.
  void accept_present_content();
  /// For an engine that posts no events for the chunks that it found.
  void start_from_present_content();

  /// Checks marked memory against `declared`, which is sorted. Returns what is missing from it.
  track::Extents audit_marked(const track::Extents& declared);
  /// As `audit_marked`, in any order, and leaving out what the allocator keeps beside its blocks.
  track::Extents audit_blocks(track::Extents declared);
  /// Checks changes to watched memory.
  void audit_pointers(const track::Extents& changes);

  void add_stats(Stats& stats) const;
  /// Throws the findings since the last call, if there are any.
  void throw_findings(const std::string& heap_path);

 private:
  struct Totals {
    std::uint64_t undeclared_writes = 0;
    std::uint64_t foreign_pointers = 0;
  };

  struct ProcessMapping {
    std::uintptr_t start;
    std::uintptr_t end;
    std::string name;
  };

  static std::vector<ProcessMapping> read_process_mappings();
  void report_undeclared(const track::Extents& undeclared);
  [[nodiscard]] std::string describe_place(Offset offset) const;
  void report(std::uint64_t Totals::* total, const std::string& finding);

  const Region& region_;
  track::WatchedMemory marked_;

  mutable std::mutex mutex_;
  Totals totals_;
  std::string report_;
  std::uint64_t unreported_count_ = 0;
};

}  // namespace perdure::detail
