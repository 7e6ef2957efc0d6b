#pragma once

#include <perdure/detail/function_ref.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "base/mapping.hpp"
#include "base/page_map.hpp"

namespace perdure::sim {

/// A copy of a mapped range of a file, by which the stores to it are found. Other threads may store
/// meanwhile, but one thread at a time calls the members. Offsets are the file's.
class Shadow {
 public:
  /// Is given each run of lines that has changed since it was last compared.
  using Report = detail::FunctionRef<void(std::uint64_t offset, Bytes lines)>;

  /// `window` is a shared mapping of `descriptor` from `offset` on.
  Shadow(const std::string& path, int descriptor, std::uint64_t offset, MutableBytes window);

  /// Compares only the pages that the program has touched lately, so the window must still be shared.
  void compare_touched(Report report);
  /// Compares all that is not a hole.
  void compare_all(Report report);
  /// Compares the part of this range that lies in the window and in the file.
  void compare(std::uint64_t offset, std::uint64_t length, Report report);
  /// Compares the line of a word that lies in both, with no system call.
  void compare_line_of(std::uint64_t offset, Report report);
  /// Takes a store to that word as seen. Returns whether it changes anything.
  bool accept_store(std::uint64_t offset, std::uint64_t value);

 private:
  struct Unmap {
    std::size_t size_bytes;
    void operator()(std::byte* start) const;
  };

  void compare_lines(std::size_t start, std::size_t end, Report report);

  std::uint64_t offset_;
  MutableBytes window_;
  Descriptor file_;
  Descriptor page_table_;
  /// A second mapping, since a load through the window would count as a touch.
  std::unique_ptr<std::byte, Unmap> view_;
  Mapping copy_;
  std::vector<PageMapEntry> page_entries_;
  unsigned scans_ = 0;
};

}  // namespace perdure::sim
