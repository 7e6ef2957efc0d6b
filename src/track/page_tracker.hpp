#pragma once

#include <fcntl.h>
#include <perdure/options.hpp>

#include <memory>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"

namespace perdure::track {

/// Narrows down which pages of anonymous memory may have changed. None uses signals, so system calls can
/// write to tracked memory. All ranges are whole pages. One thread at a time calls it.
class PageTracker {
 public:
  PageTracker() = default;
  PageTracker(const PageTracker&) = delete;
  PageTracker& operator=(const PageTracker&) = delete;
  virtual ~PageTracker() = default;

  [[nodiscard]] virtual Options::Tracker kind() const = 0;

  /// Must come before any other call on this memory. Writes cost nothing extra until it is collected.
  virtual void cover(Bytes memory) = 0;

  /// Appends ranges that hold every page written since it was last collected.
  virtual void collect(Bytes memory, std::vector<Bytes>& pages) = 0;

  /// As `collect`, for memory that is mostly untouched: leaves out the pages that were never populated.
  virtual void collect_sparse(Bytes memory, std::vector<Bytes>& pages) = 0;

  /// Makes writes free again, and all populated pages count as written.
  virtual void forget(Bytes memory) = 0;
};

/// The kernel write-protects collected pages, and notes the first write to each. Needs Linux 6.7, and no
/// privilege. Throws `Error` with the reason if it is forbidden, absent or fails its self-test.
std::unique_ptr<PageTracker> make_userfaultfd_tracker();

/// The same for the memory of another process, which has opened `faults` with `userfaultfd_flags`. It does no
/// self-test. Collecting throws for memory that it has not covered, or that has been mapped anew since.
std::unique_ptr<PageTracker> make_userfaultfd_tracker(Descriptor faults, pid_t process);
/// The last is UFFD_USER_MODE_ONLY, which needs no privilege.
inline constexpr int userfaultfd_flags = O_CLOEXEC | 1;

/// Works everywhere, by reporting every page. The caller's comparison does the rest.
std::unique_ptr<PageTracker> make_compare_tracker();

/// Whether this process may have pages pinned for a device or for io_uring. Those write past any tracker.
bool has_pinned_pages();

struct TrackerChoice {
  std::unique_ptr<PageTracker> tracker;
  /// Why an automatic choice fell back.
  std::string note;
};

TrackerChoice choose_tracker(Options::Tracker wanted);

}  // namespace perdure::track
