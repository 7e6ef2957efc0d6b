#include "stream/writing/sink.hpp"

#include <algorithm>

#include "log/segment.hpp"
#include "medium/file_window.hpp"

namespace perdure::stream {
namespace {

/// A multiple of the page cache's largest unit, which is then never written while the disk is taking it.
constexpr std::uint64_t writeback_bytes = 4 * mib;

}  // namespace

Sink::Sink(Medium& medium, std::unique_ptr<File> file, Channel& channel)
    : file_(std::move(file)),
      channel_(channel),
      lines_(log::has_line_records(medium) ? medium.lines() : nullptr) {}

Sink::~Sink() {
  try {
    drain();
  } catch (const std::exception&) {
    // Nothing that they wrote was committed.
    return;
  }
}

void Sink::drain() {
  if (std::exchange(is_writing_, false)) channel_.drain();
}

void Sink::reserve(std::uint64_t end) {
  if (lines_ == nullptr || end <= mapped_.size()) return;
  settle();
  // With room to grow, since a new mapping has to fault its pages in again.
  const std::uint64_t size_bytes =
      align_up(end + std::max(end / 16, std::min(end / 2, 4 * mib)), page_bytes());
  const std::uint64_t used_bytes = mapped_.size();
  window_ = file_->map(0, size_bytes, 0, Access::write);
  mapped_ = window_->bytes();
  fault_in(mapped_.subspan(used_bytes), file_->path());
}

void Sink::write(std::uint64_t offset, Bytes bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += block_bytes) {
    const Bytes piece = bytes.subspan(at, std::min(block_bytes, bytes.size() - at));
    const MutableBytes room = claim(offset + at, align_up(piece.size(), line_bytes));
    std::memcpy(room.data(), piece.data(), piece.size());
    std::memset(room.data() + piece.size(), 0, room.size() - piece.size());
  }
}

void Sink::make_room(std::uint64_t offset) {
  const std::uint64_t end = start_ + filled_;
  pass_on(offset == end);
  // This may be a second write to a place, which must not pass the first.
  if (offset < end) drain();
  if (filled_ != 0) return;
  start_ = offset;
  // A direct write needs its memory aligned as its place in the file is.
  const std::size_t lead_bytes = lines_ != nullptr ? 0 : offset % block_bytes;
  gathered_ = channel_.buffer() + lead_bytes;
  capacity_bytes_ = lines_ != nullptr ? block_bytes : channel_.capacity_bytes() - lead_bytes;
}

void Sink::pass_on(bool row_goes_on) {
  const Bytes content(gathered_, std::exchange(filled_, 0));
  capacity_bytes_ = 0;
  if (content.empty()) return;
  if (lines_ != nullptr) {
    channel_.count(content.size());
    return lines_->stream(mapped_.data() + start_, content);
  }
  if (content.size() < Channel::least_direct_bytes) return write_cached(start_, content);
  const std::uint64_t first = align_up(start_, block_bytes);
  const std::uint64_t end = align_down(start_ + content.size(), block_bytes);
  const Bytes tail = content.subspan(end - start_);
  write_cached(start_, content.first(first - start_));
  channel_.count(end - first);
  is_writing_ = true;
  channel_.write_direct(*file_, first, content.subspan(first - start_, end - first));
  if (!row_goes_on) return write_cached(end, tail);
  start_ = end;
  gathered_ = channel_.buffer();
  capacity_bytes_ = channel_.capacity_bytes();
  filled_ = tail.size();
  std::ranges::copy(tail, gathered_);
}

void Sink::write_cached(std::uint64_t offset, Bytes bytes) {
  if (bytes.empty()) return;
  // A page that turned dirty beside a direct write could not be dropped from the cache after it.
  drain();
  channel_.count(bytes.size());
  file_->write(offset, bytes);
  if (offset != waiting_end_) waiting_start_ = offset;
  waiting_end_ = offset + bytes.size();
  if (const std::uint64_t end = align_down(waiting_end_, writeback_bytes); end > waiting_start_) {
    file_->start_writeback(waiting_start_, end - waiting_start_);
    waiting_start_ = end;
  }
}

void Sink::settle(CallSite site) {
  pass_on(false);
  drain();
  if (lines_ != nullptr) lines_->fence(site);
}

void Sink::sync(CallSite site) {
  settle(site);
  if (lines_ == nullptr) file_->sync(site);
}

}  // namespace perdure::stream
