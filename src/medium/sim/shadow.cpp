#include "medium/sim/shadow.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "base/error.hpp"

namespace perdure::sim {
namespace {

/// After this many scans a page leaves the page table, and is not compared until it is touched again.
constexpr unsigned scans_per_reset = 64;

/// Another thread may be storing, and a single pass could then mix two contents into one that never was.
void copy_steady_line(std::byte* to, const std::byte* from) {
  constexpr unsigned max_passes = 100;
  for (unsigned pass = 0; pass < max_passes && std::memcmp(to, from, line_bytes) != 0; ++pass) {
    std::memcpy(to, from, line_bytes);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
}

}  // namespace

void Shadow::Unmap::operator()(std::byte* start) const { ::munmap(start, size_bytes); }

Shadow::Shadow(const std::string& path, int descriptor, std::uint64_t offset, MutableBytes window)
    : offset_(offset),
      window_(window),
      file_([&] { return ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0); }),
      page_table_([] { return ::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC); }),
      view_(nullptr, {window.size()}),
      copy_(window.size()),
      page_entries_(window.size() / page_bytes()) {
  void* const view =
      ::mmap(nullptr, window.size(), PROT_READ, MAP_SHARED, file_.get(), static_cast<off_t>(offset));
  if (view == MAP_FAILED) fail_system(errno, path, "map for recording");
  view_.reset(static_cast<std::byte*>(view));
  ::madvise(view, window.size(), MADV_DONTFORK);
  compare_all([](std::uint64_t /*offset*/, Bytes /*lines*/) {});
}

void Shadow::compare_touched(Report report) {
  const std::size_t page = page_bytes();
  const auto address = reinterpret_cast<std::uintptr_t>(window_.data());
  if (read_page_map(page_table_, address, page_entries_) != std::ssize(page_entries_)) {
    compare_all(report);
    return;
  }
  const bool resets = ++scans_ % scans_per_reset == 0;
  const auto is_touched = [](PageMapEntry entry) { return entry.is_populated(); };
  for (auto run = page_entries_.begin(); run != page_entries_.end();) {
    run = std::find_if(run, page_entries_.end(), is_touched);
    const std::size_t start = static_cast<std::size_t>(run - page_entries_.begin()) * page;
    run = std::find_if_not(run, page_entries_.end(), is_touched);
    const std::size_t end = static_cast<std::size_t>(run - page_entries_.begin()) * page;
    // Before comparing: a store that comes too late for that then brings its page back.
    if (resets) ::madvise(window_.data() + start, end - start, MADV_DONTNEED);
    compare_lines(start, end, report);
  }
}

void Shadow::compare_all(Report report) {
  const auto end = static_cast<off_t>(offset_ + window_.size());
  for (auto at = static_cast<off_t>(offset_); at < end;) {
    const off_t data = ::lseek(file_.get(), at, SEEK_DATA);
    if (data < 0) break;
    at = ::lseek(file_.get(), data, SEEK_HOLE);
    if (at <= data) break;
    compare(static_cast<std::uint64_t>(data), static_cast<std::uint64_t>(at - data), report);
  }
}

void Shadow::compare(std::uint64_t offset, std::uint64_t length, Report report) {
  const auto file_size = static_cast<std::uint64_t>(std::max<off_t>(::lseek(file_.get(), 0, SEEK_END), 0));
  const std::uint64_t start = std::max(align_down(offset, line_bytes), offset_);
  const std::uint64_t end = std::min({offset + length, offset_ + window_.size(), file_size});
  if (start < end) compare_lines(start - offset_, align_up(end, line_bytes) - offset_, report);
}

void Shadow::compare_line_of(std::uint64_t offset, Report report) {
  const std::size_t start = align_down(offset - offset_, line_bytes);
  compare_lines(start, start + line_bytes, report);
}

bool Shadow::accept_store(std::uint64_t offset, std::uint64_t value) {
  std::byte* const word = copy_.data() + (offset - offset_);
  const bool changes = load_unaligned<std::uint64_t>(word) != value;
  store_unaligned(word, value);
  return changes;
}

void Shadow::compare_lines(std::size_t start, std::size_t end, Report report) {
  const auto differs = [&](std::size_t at, std::size_t size_bytes) {
    return std::memcmp(view_.get() + at, copy_.data() + at, size_bytes) != 0;
  };
  for (std::size_t at = start; at < end;) {
    const std::size_t block_end = std::min<std::size_t>(align_up(at + 1, block_bytes), end);
    if (!differs(at, block_end - at)) at = block_end;
    while (at < block_end && !differs(at, line_bytes)) at += line_bytes;
    if (at == block_end) continue;
    const std::size_t run = at;
    for (; at < end && differs(at, line_bytes); at += line_bytes) {
      copy_steady_line(copy_.data() + at, view_.get() + at);
    }
    if (at > run) report(offset_ + run, copy_.bytes().subspan(run, at - run));
  }
}

}  // namespace perdure::sim
