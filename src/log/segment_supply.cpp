#include "log/segment_supply.hpp"

#include <utility>

#include "base/threads.hpp"
#include "log/segment.hpp"
#include "medium/file_header.hpp"

namespace perdure::log {
namespace {

/// A smaller file is not worth a thread.
constexpr std::uint64_t least_ordered_bytes = mib;

bool fits(const SegmentSupply::Blank& blank, std::uint64_t size_bytes, std::uint64_t least_bytes) {
  return blank.size_bytes >= least_bytes && 2 * blank.size_bytes > size_bytes &&
         blank.size_bytes < 2 * size_bytes;
}

}  // namespace

SegmentSupply::~SegmentSupply() {
  if (maker_.joinable()) maker_.join();
  try {
    if (ordered_) spares_.push_back(*ordered_);
    remove(spares_);
  } catch (const std::exception&) {
    return;  // They are strays, which the next writer removes.
  }
}

void SegmentSupply::order(std::uint64_t number, std::uint64_t size_bytes) {
  // A crash test needs the same trace each time.
  if (!has_line_records(medium_) || medium_.explores_crashes()) return;
  if (size_bytes < least_ordered_bytes || maker_.joinable()) return;
  maker_ = start_background_thread("perdure-segment", [this, number, size_bytes] {
    try {
      ordered_ = make(number, size_bytes, 0);
    } catch (...) {
      failure_ = std::current_exception();
    }
  });
}

SegmentSupply::Blank SegmentSupply::take(std::uint64_t number, std::uint64_t size_bytes,
                                         std::uint64_t least_bytes) {
  if (maker_.joinable()) maker_.join();
  if (failure_) std::rethrow_exception(failure_);
  std::optional<Blank> blank = std::exchange(ordered_, {});
  if (blank && !fits(*blank, size_bytes, least_bytes)) {
    remove({*blank});
    blank.reset();
  }
  if (!blank) blank = make(number, size_bytes, least_bytes);
  if (has_line_records(medium_)) {
    const std::lock_guard lock(mutex_);
    reusable_[number] = *blank;
    last_size_bytes_ = size_bytes;
  }
  return *blank;
}

SegmentSupply::Blank SegmentSupply::make(std::uint64_t number, std::uint64_t size_bytes,
                                         std::uint64_t least_bytes) {
  Blank blank{number, size_bytes, nullptr, nullptr};
  if (const std::optional<Blank> spare = take_spare(size_bytes, least_bytes)) {
    medium_.rename(Segment::name_of(spare->number), Segment::name_of(number));
    blank = {number, spare->size_bytes, spare->file,
             open_required(medium_, Segment::name_of(number), Access::read)};
  } else {
    blank.file = medium_.open_or_create(Segment::name_of(number));
    blank.reader = blank.file;
    blank.file->resize(size_bytes);
    if (has_line_records(medium_)) blank.file->prepare_for_appends(0, size_bytes);
  }
  medium_.sync();
  return blank;
}

std::optional<SegmentSupply::Blank> SegmentSupply::take_spare(std::uint64_t size_bytes,
                                                              std::uint64_t least_bytes) {
  std::optional<Blank> found;
  std::vector<Blank> misfits;
  {
    const std::lock_guard lock(mutex_);
    for (Blank& spare : std::exchange(spares_, {})) {
      (fits(spare, size_bytes, least_bytes) ? spares_ : misfits).push_back(std::move(spare));
    }
    if (!spares_.empty()) {
      found = std::move(spares_.back());
      spares_.pop_back();
    }
  }
  remove(misfits);
  return found;
}

void SegmentSupply::retire(std::uint64_t first, std::uint64_t end, Trimmed trimmed) {
  // The log may grow to twice what a trim drops. More than that is left from a time when trims were held up.
  const std::uint64_t most_spares = 2 * (end - first) + 2;
  std::vector<Blank> unwanted;
  {
    const std::lock_guard lock(mutex_);
    for (std::uint64_t number = first; number < end; ++number) {
      const auto entry = reusable_.extract(number);
      const Blank blank = entry ? entry.mapped() : Blank{number, 0, nullptr, nullptr};
      const bool is_kept = entry && trimmed == Trimmed::unread && fits(blank, last_size_bytes_, 0);
      (is_kept ? spares_ : unwanted).push_back(blank);
    }
    for (; spares_.size() > most_spares; spares_.pop_back()) unwanted.push_back(spares_.back());
  }
  remove(unwanted);
}

void SegmentSupply::remove(const std::vector<Blank>& blanks) {
  for (const Blank& blank : blanks) medium_.remove(Segment::name_of(blank.number));
}

}  // namespace perdure::log
