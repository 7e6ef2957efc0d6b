#pragma once

// Finds the memory that has changed since the last checkpoint.
//
// Anonymous memory is left to the kernel's tracker. A mapping that it has not seen is new, whatever was at
// its address before, and is saved whole. Where it cannot help, and for the pages that a process has copied
// from files, each page is compared with its checksum.
//
// Invariant: outside the last checkpoint's regions the vault holds only zeros.

#include <map>
#include <memory>
#include <set>

#include "process/capture/changes.hpp"
#include "process/capture/stacks.hpp"
#include "track/page_tracker.hpp"

namespace perdure::process {

class MemoryWatch {
 public:
  /// Without a tracker it compares all. `stored` are the regions that the vault has.
  MemoryWatch(pid_t process, const RemoteMemory& memory, std::unique_ptr<track::PageTracker> tracker,
              std::vector<Range> stored);

  /// For a process that has just been given the vault's content, in these windows.
  void take_as_stored(const std::vector<Region>& regions, const std::vector<std::uint64_t>& windows);

  /// Also fills in the regions' copied pages. Returns the size of the stacks' written pages.
  std::uint64_t find_changes(std::vector<Region>& regions, const Stacks& stacks, Changes& changes);

  [[nodiscard]] const std::vector<Range>& stored() const { return stored_; }

 private:
  /// Each is false if the kernel does not track this range.
  bool collect_written(Range range, std::vector<Range>& written);
  bool collect_all(Range range, std::vector<Range>& written);
  void find_bare_holes(Range range, std::vector<Bytes>& holes) const;
  /// Those that are the process's own, and not a file's.
  [[nodiscard]] std::vector<Range> own_pages(Range range) const;
  void compare(const std::vector<Range>& pages, std::map<std::uint64_t, std::uint64_t>& sums,
               std::vector<Range>& written);

  const RemoteMemory& memory_;
  std::unique_ptr<track::PageTracker> tracker_;
  Descriptor page_map_;
  std::vector<Range> stored_;
  /// The windows in which the tracker has found pages. It is asked about the holes in those too, since a page
  /// that is given back to the kernel becomes one.
  std::set<std::uint64_t> dense_windows_;
  /// The regions that were compared, and the checksum of each of their own pages.
  std::vector<Range> compared_;
  std::map<std::uint64_t, std::uint64_t> sums_;
  std::vector<std::byte> buffer_;
};

}  // namespace perdure::process
