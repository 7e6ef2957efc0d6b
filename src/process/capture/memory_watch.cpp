#include "process/capture/memory_watch.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "base/page_map.hpp"
#include "process/control/procfs.hpp"
#include "process/control/tracee.hpp"

namespace perdure::process {
namespace {

constexpr std::uint64_t window_bytes = Vault::window_bytes;
constexpr std::size_t compared_at_once_bytes = 256 * kib;

/// The tracker takes addresses in this form, and does not read through them.
Bytes as_span(Range range) { return {reinterpret_cast<const std::byte*>(range.start), range.size_bytes()}; }

void append_joined(std::vector<Range>& ranges, Range range) {
  if (!ranges.empty() && ranges.back().end >= range.start) {
    ranges.back().end = std::max(ranges.back().end, range.end);
  } else {
    ranges.push_back(range);
  }
}

/// Visits the parts of `range` that none of `others`, which are in order, covers.
template <class Visit>
void for_each_outside(Range range, const std::vector<Range>& others, Visit visit) {
  for (auto other = std::ranges::upper_bound(others, range.start, {}, &Range::end); range.start < range.end;
       ++other) {
    if (other == others.end() || other->start >= range.end) return visit(range);
    if (other->start > range.start) visit(Range{range.start, other->start});
    range.start = other->end;
  }
}

}  // namespace

MemoryWatch::MemoryWatch(pid_t process, const RemoteMemory& memory,
                         std::unique_ptr<track::PageTracker> tracker, std::vector<Range> stored)
    : memory_(memory),
      tracker_(std::move(tracker)),
      page_map_(open_path(proc_path(process, "pagemap"), O_RDONLY)),
      stored_(std::move(stored)),
      buffer_(compared_at_once_bytes) {}

void MemoryWatch::take_as_stored(const std::vector<Region>& regions,
                                 const std::vector<std::uint64_t>& windows) {
  std::vector<Range> ignored;
  dense_windows_.insert(windows.begin(), windows.end());
  for (const Region& region : regions) {
    if (region.is_anonymous()) collect_all(region.range, ignored);
  }
}

bool MemoryWatch::collect_written(Range range, std::vector<Range>& written) {
  if (!tracker_) return false;
  std::vector<Bytes> pages;
  try {
    auto dense = dense_windows_.lower_bound(align_down(range.start, window_bytes));
    for (std::uint64_t start = range.start; start < range.end;) {
      const bool is_dense = dense != dense_windows_.end() && *dense <= start;
      std::uint64_t end = dense == dense_windows_.end() ? range.end : *dense;
      for (; is_dense && dense != dense_windows_.end() && *dense == end && end < range.end; ++dense)
        end += window_bytes;
      const Range part = {start, std::min(end, range.end)};
      if (is_dense) find_bare_holes(part, pages);
      is_dense ? tracker_->collect(as_span(part), pages) : tracker_->collect_sparse(as_span(part), pages);
      start = end;
    }
  } catch (const Error&) {
    return false;
  }
  std::ranges::sort(pages, {}, &Bytes::data);
  for (const Bytes found : pages) {
    const auto start = reinterpret_cast<std::uintptr_t>(found.data());
    append_joined(written, {start, start + found.size()});
    for (std::uint64_t window = align_down(start, window_bytes); window < start + found.size();
         window += window_bytes) {
      dense_windows_.insert(window);
    }
  }
  return true;
}

// Before Linux 7.2 the tracker passes over a hole that has lost its page table too. Such a hole takes a whole
// window.
void MemoryWatch::find_bare_holes(Range range, std::vector<Bytes>& holes) const {
  for (std::uint64_t start = range.start; start < range.end;
       start = align_down(start, window_bytes) + window_bytes) {
    if (!own_pages({start, start + page_size}).empty()) continue;
    const Range part = {start, std::min(range.end, align_down(start, window_bytes) + window_bytes)};
    for_each_outside(part, own_pages(part), [&](Range hole) { holes.push_back(as_span(hole)); });
  }
}

bool MemoryWatch::collect_all(Range range, std::vector<Range>& written) {
  if (!tracker_) return false;
  try {
    tracker_->cover(as_span(range));
    // Before Linux 6.13, memory that `mremap` has moved is still marked as unchanged.
    tracker_->forget(as_span(range));
  } catch (const Error&) {
    return false;
  }
  return collect_written(range, written);
}

std::vector<Range> MemoryWatch::own_pages(Range range) const {
  std::vector<Range> pages;
  std::array<PageMapEntry, 4096> entries;
  for (std::uint64_t page = range.start; page < range.end;) {
    const std::size_t wanted = std::min<std::uint64_t>(entries.size(), (range.end - page) / page_size);
    const std::ptrdiff_t count = read_page_map(page_map_, page, std::span(entries).first(wanted));
    if (count == 0) throw ProcessGone();
    if (count < 0) fail_system(errno, "the program", "read its page table");
    for (const PageMapEntry entry : std::span(entries).first(static_cast<std::size_t>(count))) {
      if (entry.is_populated() && !entry.is_of_file()) append_joined(pages, {page, page + page_size});
      page += page_size;
    }
  }
  return pages;
}

void MemoryWatch::compare(const std::vector<Range>& pages, std::map<std::uint64_t, std::uint64_t>& sums,
                          std::vector<Range>& written) {
  for (const Range& run : pages) {
    for (std::uint64_t start = run.start; start < run.end; start += buffer_.size()) {
      const MutableBytes piece =
          MutableBytes(buffer_).first(std::min<std::uint64_t>(buffer_.size(), run.end - start));
      memory_.read(start, piece);
      for (std::uint64_t offset = 0; offset < piece.size(); offset += page_size) {
        const std::uint64_t sum = checksum(piece.subspan(offset, page_size));
        auto known = sums_.extract(start + offset);
        if (!known || known.mapped() != sum)
          append_joined(written, {start + offset, start + offset + page_size});
        sums.emplace_hint(sums.end(), start + offset, sum);
      }
    }
  }
}

std::uint64_t MemoryWatch::find_changes(std::vector<Region>& regions, const Stacks& stacks,
                                        Changes& changes) {
  const auto clear = [&](Range range) { changes.clear(range); };
  std::vector<Range> present;
  for (const Region& region : regions) {
    if (region.is_anonymous() || region.kind == Region::Kind::private_file)
      append_joined(present, region.range);
  }
  for (const Range& old : std::exchange(stored_, present)) for_each_outside(old, present, clear);
  std::erase_if(dense_windows_, [&](std::uint64_t window) {
    const auto next = std::ranges::upper_bound(present, window, {}, &Range::end);
    return next == present.end() || next->start >= window + window_bytes;
  });

  std::vector<Range> compared;
  std::map<std::uint64_t, std::uint64_t> sums;
  std::uint64_t stack_page_bytes = 0;
  for (Region& region : regions) {
    std::vector<Range> written;
    if (region.kind == Region::Kind::shared_file || region.kind == Region::Kind::kernel) continue;
    if (region.is_anonymous() && collect_written(region.range, written)) {
      // The tracker has known it since the last checkpoint.
    } else if (region.is_anonymous() && collect_all(region.range, written)) {
      clear(region.range);
    } else {
      for_each_outside(region.range, compared_, clear);
      append_joined(compared, region.range);
      std::vector<Range> pages = own_pages(region.range);
      compare(pages, sums, written);
      // What is left was given back.
      for (auto gone = sums_.lower_bound(region.range.start);
           gone != sums_.end() && gone->first < region.range.end; ++gone) {
        clear({gone->first, gone->first + page_size});
      }
      if (!region.is_anonymous()) region.copied = std::move(pages);
    }
    const auto stack = stacks.find(region.range.start);
    // A page that was not saved whole must not pass for unchanged when the stack comes back to it.
    if (stack != stacks.end())
      std::for_each(sums.lower_bound(region.range.start), sums.lower_bound(stack->second),
                    [](auto& page) { page.second = 0; });
    for (Range range : written) {
      if (stack != stacks.end()) {
        stack_page_bytes += range.size_bytes();
        range.start = std::clamp(stack->second, range.start, range.end);
      }
      changes.copy(range, stack != stacks.end(), memory_);
    }
  }
  compared_ = std::move(compared);
  sums_ = std::move(sums);
  changes.finish_copying(memory_);
  return stack_page_bytes;
}

}  // namespace perdure::process
