#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/mapping.hpp"
#include "track/page_tracker.hpp"

namespace perdure::track {
namespace {

// The kernel's interface since Linux 6.7, which Debian 12's headers predate.
constexpr std::uint64_t feature_protect_unpopulated = 1U << 13;
constexpr std::uint64_t feature_protect_async = 1U << 15;
constexpr std::uint64_t scan_protects_matches = 1U << 0;
constexpr std::uint64_t scan_requires_async = 1U << 1;
constexpr std::uint64_t page_is_written = 1U << 1;
constexpr std::uint64_t page_is_present = 1U << 3;
constexpr std::uint64_t page_is_swapped = 1U << 4;

struct PageRegion {
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t categories;
};

struct ScanRequest {
  std::uint64_t size = sizeof(ScanRequest);
  std::uint64_t flags = scan_protects_matches | scan_requires_async;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t walk_end = 0;
  std::uint64_t regions = 0;
  std::uint64_t region_count = 0;
  std::uint64_t max_pages = 0;
  std::uint64_t inverted_categories = 0;
  std::uint64_t required_categories = page_is_written;
  std::uint64_t any_of_categories = 0;
  std::uint64_t returned_categories = page_is_written;
};

constexpr unsigned long pagemap_scan = _IOWR('f', 16, ScanRequest);

void require(bool succeeded, std::string_view step) {
  if (!succeeded) fail(ErrorCode::unsupported, "userfaultfd cannot {}: {}", step, describe_errno(errno));
}

uffdio_range range_of(Bytes memory) {
  return {reinterpret_cast<std::uintptr_t>(memory.data()), memory.size()};
}

class UserfaultfdTracker final : public PageTracker {
 public:
  UserfaultfdTracker(Descriptor faults, const std::string& page_map_path) : faults_(std::move(faults)) {
    require(static_cast<bool>(faults_), "be opened");
    uffdio_api api{UFFD_API, feature_protect_async | feature_protect_unpopulated, 0};
    require(::ioctl(faults_.get(), UFFDIO_API, &api) == 0, "protect pages asynchronously before Linux 6.7");
    page_map_ = Descriptor([&] { return ::open(page_map_path.c_str(), O_RDONLY | O_CLOEXEC); });
    require(static_cast<bool>(page_map_), "open " + page_map_path);
  }

  [[nodiscard]] Options::Tracker kind() const override { return Options::Tracker::userfaultfd; }

  void cover(Bytes memory) override {
    uffdio_register request{range_of(memory), UFFDIO_REGISTER_MODE_WP, 0};
    require(::ioctl(faults_.get(), UFFDIO_REGISTER, &request) == 0, "register memory");
  }

  void forget(Bytes memory) override {
    uffdio_writeprotect request{range_of(memory), 0};
    require(::ioctl(faults_.get(), UFFDIO_WRITEPROTECT, &request) == 0, "lift its protection");
  }

  // Asking for written pages alone takes the kernel's fast path, but builds page tables for holes.
  void collect(Bytes memory, std::vector<Bytes>& pages) override { scan(memory, 0, pages); }

  void collect_sparse(Bytes memory, std::vector<Bytes>& pages) override {
    scan(memory, page_is_present | page_is_swapped, pages);
  }

 private:
  void scan(Bytes memory, std::uint64_t any_of_categories, std::vector<Bytes>& pages) {
    ScanRequest request;
    request.start = range_of(memory).start;
    request.end = request.start + memory.size();
    request.regions = reinterpret_cast<std::uintptr_t>(regions_.data());
    request.region_count = regions_.size();
    request.any_of_categories = any_of_categories;
    for (; request.start < request.end; request.start = request.walk_end) {
      const int count = ::ioctl(page_map_.get(), pagemap_scan, &request);
      require(count >= 0, "scan for written pages");
      for (const PageRegion& region : std::span(regions_).first(static_cast<std::size_t>(count))) {
        pages.emplace_back(reinterpret_cast<const std::byte*>(region.start), region.end - region.start);
      }
    }
  }

  Descriptor faults_;
  Descriptor page_map_;
  std::array<PageRegion, 512> regions_{};
};

/// A kernel can accept every call and still report nothing, so try a store and a system call's write.
void self_test(PageTracker& tracker) {
  const std::size_t page = page_bytes();
  const Mapping memory(4 * page);
  const auto store_to = [&](std::size_t index) {
    *static_cast<volatile std::byte*>(memory.data() + index * page) = std::byte{1};
  };
  const auto reports_only = [&](std::size_t index, auto collect) {
    std::vector<Bytes> pages;
    (tracker.*collect)(memory.bytes(), pages);
    return pages.size() == 1 && pages[0].data() == memory.data() + index * page && pages[0].size() == page;
  };
  prefer_huge_pages(memory.bytes(), false);
  tracker.cover(memory.bytes());
  store_to(1);
  bool works = reports_only(1, &PageTracker::collect_sparse);
  std::vector<Bytes> holes;
  tracker.collect(memory.bytes(), holes);
  store_to(1);
  works = works && reports_only(1, &PageTracker::collect);
  works =
      works && ::syscall(SYS_uname, memory.data() + 3 * page) == 0 && reports_only(3, &PageTracker::collect);
  if (!works) fail(ErrorCode::unsupported, "userfaultfd failed its self-test");
}

}  // namespace

std::unique_ptr<PageTracker> make_userfaultfd_tracker() {
  const std::string page_map_path = "/proc/self/pagemap";
  auto tracker = std::make_unique<UserfaultfdTracker>(
      Descriptor([] { return static_cast<int>(::syscall(SYS_userfaultfd, userfaultfd_flags)); }),
      page_map_path);
  self_test(*tracker);
  return tracker;
}

std::unique_ptr<PageTracker> make_userfaultfd_tracker(Descriptor faults, pid_t process) {
  return std::make_unique<UserfaultfdTracker>(std::move(faults), format_text("/proc/{}/pagemap", process));
}

}  // namespace perdure::track
